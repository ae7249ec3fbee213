// Helpers for declaring the flags of any command.
#pragma once

#include <CLI/CLI.hpp>
#include <chrono>
#include <functional>
#include <string>
#include <utility>

#include "base/result.h"
#include "cli/flags.h"
#include "sql_client/login.h"

namespace coldbase::cli {

inline constexpr const char* kConnection = "Connection";

template <typename T>
T OrThrow(const std::string& flag, Result<T> parsed) {
  if (!parsed) throw CLI::ValidationError(flag, parsed.error().message);
  return std::move(*parsed);
}

// Adds a flag with one value, which is passed to `take`. The help shows the value as `value`.
template <typename Take>
CLI::Option* Add(CLI::App& app, const std::string& name, const std::string& value,
                 const std::string& help, const Take& take) {
  return app.add_option_function<std::string>(name, take, help)->type_name(value);
}

// Accepts a number from `least` to a million. CLI::Range alone would also accept `nan`.
CLI::Validator NumberFrom(double least);

CLI::App& AddSubcommand(CLI::App& parent, Flags& flags, Command command, const char* name,
                        const char* help);
// Adds the connection flags of the mariadb client. An empty `group` hides them from the help.
void AddLogin(CLI::App& app, sql::Login& login, const char* server, const std::string& group);
void AddExecute(CLI::App& app, Flags& flags);
void AddTimeout(CLI::App& app, const std::function<void(std::chrono::milliseconds)>& take);

}  // namespace coldbase::cli

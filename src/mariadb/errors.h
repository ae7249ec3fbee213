// Converts Coldbase's errors to MariaDB's, and sends them to the client.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "mariadb/engine.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// When a handler method returns this code, Handler::print_error sends the engine's own message.
inline constexpr int kOwnError = HA_ERR_INTERNAL_ERROR;

// Returns the code that a handler method should return. A write conflict also marks the transaction
// for rollback, as a deadlock does in InnoDB.
int ToHandlerError(const Engine& engine, THD* thd, const Error& error);

// Sends the error to the client. `subject` says what it is about, and may be empty.
void Raise(const Error& error, std::string_view subject, myf flags = 0);

void Warn(THD* thd, std::string_view text);

// Returns "table `database`.`name`", as a subject for Raise.
std::string Subject(const TABLE_SHARE& share);

}  // namespace coldbase::mariadb

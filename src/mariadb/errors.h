// Coldbase's errors as MariaDB's.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "mariadb/engine.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// The handler error for which the engine, not the server, has the words.
inline constexpr int kOwnError = HA_ERR_INTERNAL_ERROR;

// For a handler method to return. A conflict also marks the transaction for rollback.
int ToHandlerError(const Engine& engine, THD* thd, const Error& error);

// Sends the error to the client. `subject` says what it is about, and may be empty.
void Raise(const Error& error, std::string_view subject, myf flags = 0);

void Warn(THD* thd, std::string_view text);

// "table `database`.`name`"
std::string Subject(const TABLE_SHARE& share);

}  // namespace coldbase::mariadb

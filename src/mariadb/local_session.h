// Running SQL on the server that has loaded the engine.
#pragma once

#include <string>

#include "base/result.h"

namespace coldbase::mariadb {

// Runs the statement in a new session with all privileges, so it neither commits the caller's
// transaction nor enters the caller's binary log. Returns whether the statement gave a row.
Result<bool> RunLocally(const std::string& statement);

}  // namespace coldbase::mariadb

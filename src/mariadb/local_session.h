// Running SQL on the server that has loaded the engine.
#pragma once

#include <string>

#include "base/result.h"

namespace coldbase::mariadb {

// In a session of its own, which has all privileges, and commits and logs nothing for the calling
// thread. True if the statement gave a row.
Result<bool> RunLocally(const std::string& statement);

}  // namespace coldbase::mariadb

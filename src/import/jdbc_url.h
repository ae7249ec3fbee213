#pragma once

#include <string_view>

#include "base/result.h"
#include "import/job.h"

namespace coldbase::imports {

// Reads a jdbc:mysql or jdbc:mariadb URL. No error repeats a value from it, which may be a secret.
Status ReadJdbcUrl(std::string_view url, Server& server, TextStyle& style);

}  // namespace coldbase::imports

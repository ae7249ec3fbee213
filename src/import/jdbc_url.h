#pragma once

#include <string_view>

#include "base/result.h"
#include "import/job.h"

namespace coldbase::imports {

// Parses a jdbc:mysql or jdbc:mariadb URL. No error message quotes a value from the URL, since it
// may be a secret.
Status ReadJdbcUrl(std::string_view url, Server& server, TextStyle& style);

}  // namespace coldbase::imports

#pragma once

#include <optional>
#include <string>

#include "import/source.h"

namespace coldbase::imports {

// Restricts the source to the rows that are new since --last-value. Returns the next run's
// --last-value, if there is one yet.
Result<std::optional<std::string>> NarrowToIncrement(sql::Connection& server,
                                                     const Increment& increment, Source& source,
                                                     const Listener& listener);

}  // namespace coldbase::imports

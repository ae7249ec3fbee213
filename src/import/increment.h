#pragma once

#include <optional>
#include <string>

#include "import/source.h"

namespace coldbase::imports {

// Narrows the source to what is new. Gives the next run's --last-value, if there is one yet.
Result<std::optional<std::string>> NarrowToIncrement(sql::Connection& server,
                                                     const Increment& increment, Source& source,
                                                     const Listener& listener);

}  // namespace coldbase::imports

#pragma once

#include <string>
#include <string_view>

namespace coldbase::sql {

// Returns SQL that rebuilds the JSON value which MySQL printed as `text`. Letting MySQL parse the
// text would turn a DECIMAL into a DOUBLE, and change the last digit of some DOUBLEs.
std::string MySqlJsonLiteral(std::string_view text);

}  // namespace coldbase::sql

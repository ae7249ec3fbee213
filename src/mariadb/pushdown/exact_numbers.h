// Integers and DECIMALs as whole multiples of their last digit.
#pragma once

#include <cstdint>
#include <functional>

#include "mariadb/server.h"
#include "table/schema/logical_schema.h"

namespace coldbase::mariadb {

using Addend = std::function<__int128(std::uint64_t stored)>;

// Null for other types, and for a DECIMAL of more than 8 bytes.
Addend AddendOf(const table::Column& column);

void ToDecimal(__int128 number, unsigned scale, my_decimal& decimal);

}  // namespace coldbase::mariadb

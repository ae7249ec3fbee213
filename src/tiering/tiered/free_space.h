// Checking that the server's disk can take cold rows back.
#pragma once

#include <cstdint>

#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

// Refuses if the disk that holds the table's hot rows seems too full for this many more. Their size
// is estimated from a sample of the cold rows.
Status CheckRoomForHotRows(TieredTable& table, std::uint64_t rows);

}  // namespace coldbase::tiering

// An ALTER that copies a CELLS table copies only what SQL sees, and then deletes the HBase table.
// This check finds out whether that would lose any cells.
#pragma once

#include <cstdint>
#include <functional>

#include "base/result.h"
#include "cells/design.h"

namespace coldbase::cells {

// Reads the key of every cell in the table. Fails with kUnsupported, and a remedy, if a cell
// belongs to no column or is an older version that SQL does not show. Otherwise it returns a digest
// of the cells' keys and timestamps, so that two scans can be compared. If rows expire, the digest
// is only the newest timestamp. `poll` may stop the scan.
Result<std::uint64_t> CheckAllCellsOwned(const Link& link, const Design& design,
                                         const std::function<Status()>& poll);

}  // namespace coldbase::cells

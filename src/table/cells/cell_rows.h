// Converts between the server's records and the index entries of a CELLS table, whose values are
// the bytes of HBase cells.
#pragma once

#include <memory>

#include "table/cells/cell_plan.h"
#include "table/layout/row_decoder.h"
#include "table/layout/row_encoder.h"

namespace coldbase::table {

// The arguments must outlive the results.
std::unique_ptr<RowEncoder> NewCellEncoder(const RowMapping& mapping, const CellSchema& cells,
                                           Host& host);
std::unique_ptr<RowDecoder> NewCellDecoder(const RowMapping& mapping, const CellSchema& cells,
                                           Host& host);

}  // namespace coldbase::table

// Making a table with a cold table into a tiered table.
//
// The engine's coldbase_adopt makes the rows of `t_cold` the cold part of `t` in one InnoDB commit.
// The steps around it keep `t_all` from showing them twice or not at all. All but C2 are local to
// the server. After a kill, `coldbase tier` goes on from the state that it finds, and until then
// the other commands refuse the table.
//
// C1. Check that no move is unfinished, that the columns agree, and that the cold rows match the
//     ledger, which is not consulted again.
// C2. Add the retired LIST partitions again, because each cold row needs a partition.
// C3. Mark the table as tiered, and carry the holds over.
// C4. COMMIT POINT. Adopt the rows, and delete the watermark's row in the same commit. A snapshot
//     that finds the rows in `t` therefore finds none in `t_cold_rows`. If the engine refuses, the
//     mark is removed again.
// C5. Remove the ownership record. Wait for the open transactions, which may be older than C4 and
//     still need `t_cold`. Then make `t_all` a view of `t` alone.
// C6. Drop `t_cold`, and then the watermark's table, whose absence shows that all is done.
#pragma once

#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

Status ConvertToTiered(TieredTable& table);

}  // namespace coldbase::tiering

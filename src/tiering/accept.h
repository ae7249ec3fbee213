// `coldbase verify --accept`, which repairs the ledger and the watermark from the cold rows.
#pragma once

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// Makes the ledger and the watermark agree with the cold rows, even if either is lost. Refuses if
// that would hide a row or show a row twice.
Status Accept(ArchivedTable& archived);

}  // namespace coldbase::tiering

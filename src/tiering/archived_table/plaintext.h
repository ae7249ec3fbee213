// Keeps the rows of an encrypted table out of the store, which Coldbase does not encrypt.
#pragma once

#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Refuses if the hot table is encrypted, unless the server that has the engine runs with
// hbase_allow_plaintext.
Status CheckPlaintextAllowed(Servers& servers, const sql::TableName& table);

}  // namespace coldbase::tiering

// Keeps rows that the server would encrypt out of the store, which the engine does not encrypt.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// For a table that the statement is about to make. kUnsupported if it asks for encryption, takes
// the rows of an encrypted table, or is new on a server that encrypts by default. With
// hbase_allow_plaintext nothing is refused.
Status RefuseEncrypted(THD* thd, const TABLE& table);
// For a table that has rows in the store already. Only ENCRYPTED=YES is refused.
Status RefuseEncryptedOption(const TABLE& table);

}  // namespace coldbase::mariadb

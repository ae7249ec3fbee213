// The copy that the expiry of a tiered table keeps of its rows.
//
// Like tiering itself, the copy is local to its server. A replica stops at any statement in the
// binary log that names it.
#pragma once

#include <string>

#include "sql_client/connection.h"
#include "sql_client/quote.h"
#include "tiering/plan/calendar.h"

namespace coldbase::tiering {

sql::TableName NameOfExpiredCopy(const sql::TableName& table, Time cutoff);
bool IsNameOfExpiredCopy(const sql::TableName& name);
// This also recognizes a copy that was undropped under another name.
Result<bool> IsExpiredCopy(sql::Connection& server, const sql::TableName& name);

// Returns advice that ends with the INSERT that puts the rows of `source` back into the table.
Result<std::string> HowToPutRowsBack(sql::Connection& server, const sql::TableName& name,
                                     const sql::TableName& source);

}  // namespace coldbase::tiering

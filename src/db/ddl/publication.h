// The journal operations that end a DDL statement. These are pure functions of the catalog.
#pragma once

#include <vector>

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "db/local/ddl_intent.h"

namespace coldbase::db {

// The operations that publish a decided intent of `server`, all of which go into one entry. There
// are none if the intent has been published already, or if its DDL locks have been taken away.
// Only a kDrop can be refused, because it holds no DDL lock.
Result<Operations> PlanPublication(const Catalog& catalog, ServerId server,
                                   const DdlIntent& intent);

// The operations that end a statement whose outcome nobody knows. The old tables stay as they are,
// the stored tables that the statement made are set aside, and its DDL locks are released.
Operations PlanAbandonment(const Catalog& catalog, DdlId ddl);

// The stored tables that the statement has made, and that are in no SQL table yet.
std::vector<const Table*> FindStagedTables(const Catalog& catalog, DdlId ddl);

}  // namespace coldbase::db

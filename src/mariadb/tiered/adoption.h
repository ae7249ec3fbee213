// Making the rows of another table cold rows of a tiered table.
#pragma once

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "mariadb/session.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {

// `source` must have each stored column of the tiered table, with the same name and type. It is
// left as it is. The rows of `emptied` are deleted in the same commit. Returns the number of
// adopted rows.
Result<std::uint64_t> AdoptRows(Engine& engine, THD* thd, const SqlName& name,
                                const SqlName& source, const std::optional<SqlName>& emptied);

}  // namespace coldbase::mariadb

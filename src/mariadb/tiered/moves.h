// The work of the SQL functions that move rows between the tiers. functions.h has their rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "mariadb/engine.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {

// Remembers the row that the table has read last, in place of the picks of an earlier statement.
Status PickRow(Engine& engine, TABLE& table);
// These move the picked rows, and return how many they have moved.
Result<std::uint64_t> MovePickedToCold(Engine& engine, THD* thd, const SqlName& name);
Result<std::uint64_t> MovePickedToHot(Engine& engine, THD* thd, const SqlName& name);
// As JSON. Returns nullopt if the table is not tiered. Does not use the network.
Result<std::optional<std::string>> DescribeTier(Engine& engine, THD* thd, const SqlName& name);

}  // namespace coldbase::mariadb

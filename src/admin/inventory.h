// What a store holds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "admin/access.h"

namespace coldbase::admin {

struct SqlTable {
  std::string stored_name;
  std::string kind;  // PACKED, CELLS, EXTERNAL, LINK or TIERED.
  std::size_t partitions = 0;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

inline constexpr const char* kWorkTable = "work table";

// Something that only one server can finish.
struct Holding {
  db::ServerId server = 0;
  std::string kind;  // "ddl", "prepared", "hbase table" or "work table".
  std::string what;
};

struct Inventory {
  std::vector<SqlTable> tables;  // By name.
  std::vector<Holding> holdings;
};

// The stored tables of a SQL table, in the order of its partitions. Fails if it has no definition.
Result<std::vector<const db::Table*>> PartsOf(const db::Catalog& catalog, const std::string& base);
Result<SqlTable> Summarize(const db::Catalog& catalog, const std::string& base);
// The generations of one tiered table, oldest first. The store does not know which of them is
// current, nor whether the table has been renamed or dropped since the last was made.
struct ColdPart {
  std::vector<const db::Table*> generations;

  const std::string& name() const { return generations.back()->name; }
  // The newest that has rows, if any has. An ALTER that fails may leave an empty one behind.
  const db::Table& likely_current() const;
};
// The one that was changed last comes last.
std::vector<ColdPart> ColdPartsIn(const db::Catalog& catalog);
// The rows are those of the likely current generation, and the bytes those of all.
SqlTable Summarize(const ColdPart& part);

Inventory TakeInventory(const db::Catalog& catalog);

}  // namespace coldbase::admin

// What a store holds, and freeing what a server that is gone holds of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stores/access.h"

namespace coldbase::stores {

struct SqlTable {
  std::string stored_name;
  std::string kind;  // PACKED, CELLS, EXTERNAL, LINK, or INCOMPLETE while DDL is under way.
  std::size_t partitions = 0;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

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

// The stored tables of a described SQL table, in the order of its parts.
Result<std::vector<const db::Table*>> PartsOf(const db::Catalog& catalog, const std::string& base);
Result<SqlTable> Summarize(const db::Catalog& catalog, const std::string& base);
Inventory TakeInventory(const db::Catalog& catalog);

struct ReleaseRequest {
  db::ServerId server = 0;
  std::optional<bool> commit;  // What becomes of its prepared transactions. Needed if it has any.
};

// What it frees, or would. Work tables stay, since they may hold rows.
Result<std::vector<Holding>> Release(const Address& address, const ReleaseRequest& request,
                                     bool execute);

}  // namespace coldbase::stores

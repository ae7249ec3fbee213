#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "db/catalog/catalog.h"
#include "db/local/local_state.h"

namespace coldbase::db {

// Where a table goes whose name another must have. It is kept, because it may hold rows.
struct Displacement {
  Displacement(const std::string& taken, std::uint64_t unique);

  std::string name;
  std::string warning;
};

// What the renames and drops that a catalog has not acknowledged would do to it.
class PendingDdl {
 public:
  PendingDdl(const Catalog& catalog, LocalState local);

  // The table that has this name afterwards, or zero.
  TableId Lookup(const std::string& name) const;
  // The names that the parts of this SQL table have afterwards, the described one first.
  std::vector<std::string> PartsOf(const std::string& base) const;

  Operations operations;
  std::vector<std::string> warnings;
  std::map<std::uint64_t, Error> refusals;  // By the token of a change that is left out.
  std::uint64_t last_token = 0;

 private:
  Status Try(const NameChange& change);
  Status TryWhole(const NameChange& change);
  void UndoCreate(const std::string& base);
  Status CheckAllowed(const NameChange& change, const std::string& name) const;
  bool HoldsLock(const std::string& name) const;
  void Move(const std::string& from, const std::string& to, std::uint64_t keep_ms = 0);

  const Catalog& catalog_;
  const ServerId server_;
  std::map<std::string, TableId> names_;
  std::set<std::string> ddl_locked_;
};

}  // namespace coldbase::db

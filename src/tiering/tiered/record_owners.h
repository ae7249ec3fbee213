// Deciding which table a record belongs to.
//
// A tier id stays with its table through every rename and ALTER, so a record belongs to the table
// that has its id. But each server has its own id for a table, and a table that is copied or loaded
// from a dump gets a new one. For a hold with an id that no table has, there is only the name under
// which it was saved. So each server records the names that its runs have seen each table under. If
// just one table can have had the hold's name at the hold's time, it is the owner. Otherwise the
// owner is unknown, and no table that may be the owner can expire rows. Names do not identify the
// table of another server's hold, so such a hold may be any table's until an operator says whose.
//
// After `coldbase untier`, a table keeps its last tier id for its records, for as long as both its
// name and its InnoDB ids show that it is the same table.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tiering/tiered/record_tables.h"

namespace coldbase::tiering {

// What a server's local records say about one of its tables.
class TableIdentity {
 public:
  // `tier` is empty if the table is not tiered. `all` is from ReadTierRecords.
  TableIdentity(sql::TableName name, std::string tier, std::span<const TierRecord> all);

  const sql::TableName& name() const { return name_; }
  // The last name that a run saw. Unset if the table's local records are not found.
  std::optional<sql::TableName> recorded_name() const;

  bool HasHadName(const sql::TableName& name) const;

  // Whether the record has this table's tier id, or one of its aliases.
  bool HasIdOf(const TierRecord& record) const;
  // Whether the table's names are recorded from before the hold was saved.
  bool IsOlderThan(const TierRecord& hold) const;
  // Whether the table may have had the hold's name when the hold was saved.
  bool MayHaveHadNameOf(const TierRecord& hold) const;

 private:
  struct Name {
    sql::TableName name;
    std::string since_utc;
  };
  std::vector<Name> NamesIn(const std::string& database, std::span<const TierRecord> all) const;

  sql::TableName name_;
  std::string tier_;
  std::string home_;         // The database that has its local records.
  std::vector<Name> names_;  // Oldest first.
  std::vector<std::string> aliases_;
};

enum class HoldOwner : std::uint8_t { kThisTable, kAnotherTable, kUnknown };

// `server` and `all` must outlive the object.
class HoldOwners {
 public:
  HoldOwners(sql::Connection& server, std::span<const TierRecord> all)
      : server_(server), all_(all) {}

  Result<HoldOwner> Find(const TierRecord& hold, const TableIdentity& table);
  // Whether a table of the server has the record's id.
  Result<bool> IsIdInUse(const TierRecord& record);
  // Returns the id that a plain table had until it was untiered, or an empty string.
  Result<std::string> FormerId(const sql::TableName& name);
  // This opens every table's definition, so it is the last resort.
  Result<std::span<const TableIdentity>> TieredTables();

 private:
  // Returns nullopt unless a tiered or an untiered table has that name.
  Result<std::optional<TableIdentity>> Identify(const sql::TableName& name);

  sql::Connection& server_;
  std::span<const TierRecord> all_;
  std::optional<std::vector<TableIdentity>> tiered_tables_;
};

}  // namespace coldbase::tiering

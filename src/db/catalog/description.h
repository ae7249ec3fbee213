// SQL tables, as opposed to the stored tables that they are made of: one for each partition.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "db/catalog/definition.h"

namespace coldbase::db {

// A partition is named after its table, then this, then itself.
inline constexpr std::string_view kPartitionMark = "#P#";

// The SQL table that a stored table is, or is a partition of.
inline std::string BaseName(const std::string& name) {
  return name.substr(0, name.find(kPartitionMark));
}

// False for a work table and for one that was put aside: the server encodes '#' in a user's name.
inline bool IsUsersName(std::string_view base) { return base.find('#') == std::string_view::npos; }

// What a server needs to open a SQL table that it has never seen. Its first part carries it through
// renames and drops.
struct Description {
  std::string version;  // Differs for each definition.
  std::string frm;
  std::string par;                 // Empty unless it is partitioned.
  std::vector<std::string> parts;  // What each stored table adds to the SQL table's name.
  // If set, "namespace/database/table": the table to read instead. The one part is empty.
  std::string link;

  static auto Fields(auto& self) {
    return std::tie(self.version, self.frm, self.par, self.parts, self.link);
  }
  bool operator==(const Description&) const = default;
};

// A server is creating or altering the SQL table of this name, and no other may change it.
struct DdlLock {
  std::string name;
  ServerId server = 0;
  std::uint64_t taken_at = 0;
  std::uint64_t since_ms = 0;
  // The stored tables no longer match the description, so only that server can open them.
  bool switching = false;
  std::shared_ptr<const Description> before;  // May be null.

  static auto Fields(auto& self) {
    return std::tie(self.name, self.server, self.taken_at, self.since_ms, self.switching,
                    self.before);
  }
};

// A SQL table, or some of its partitions, that one statement dropped and that can come back.
struct Drop {
  std::string name;
  std::uint64_t id = 0;  // Tells the drops of one name apart, and rises.
  ServerId server = 0;
  std::uint64_t dropped_ms = 0;
  std::uint64_t keep_ms = 0;
  std::shared_ptr<const Description> description;
  std::vector<TableId> tables;

  static std::string Key(const std::string& name, std::uint64_t id) {
    return name + '#' + std::to_string(id);
  }
  static auto Fields(auto& self) {
    return std::tie(self.name, self.id, self.server, self.dropped_ms, self.keep_ms,
                    self.description, self.tables);
  }
};

}  // namespace coldbase::db

// What a server keeps on its own disk: who it is, and the renames and drops that it still owes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "db/catalog/description.h"

namespace coldbase::db {

// A rename or a drop that the SQL server believes done.
struct NameChange {
  std::uint64_t token = 0;
  std::uint64_t store_id = 0;
  std::string from;
  std::string to;     // Empty for a drop.
  TableId table = 0;  // Zero if it was not known which table had the name.
  // The table must get its name even if another has it, which is then renamed out of the way.
  // Without a `table`, the partitions of `from` are renamed in the same way, as those of a work
  // table are dropped with it.
  bool displaces = false;
  // `from` and `to` are SQL tables, and `table` is any part of the first. All parts go, or none.
  bool whole = false;
  std::uint64_t keep_ms = 0;  // As in DropTable.
  // It is a guess made after a crash, and other servers may have used the names since. So it leaves
  // described tables alone, unless this server has them fenced.
  bool cautious = false;
  // It drops only the parts of `from` that this server made under its present fence on that name.
  bool undoes_create = false;

  static auto Fields(auto& self) {
    return std::tie(self.token, self.store_id, self.from, self.to, self.table, self.displaces,
                    self.whole, self.keep_ms, self.cautious, self.undoes_create);
  }
};

struct LocalState {
  ServerId server = 0;
  std::uint64_t store_id = 0;  // Of the store last used, or zero.
  std::vector<NameChange> name_changes;

  // Gives up the renames and drops that are owed to the store last used.
  void DiscardNameChanges() {
    std::erase_if(name_changes, [&](const auto& change) { return change.store_id == store_id; });
  }

  static auto Fields(auto& self) { return std::tie(self.server, self.store_id, self.name_changes); }
};

// Thread-safe.
class LocalFile {
 public:
  // Reads the file, or makes it with a new server id. An empty path keeps the state in memory.
  static Result<std::unique_ptr<LocalFile>> Open(std::filesystem::path path);

  LocalState Get() const;
  // Synced when it returns. After an error the state is as it was, unless `insist` is set: then it
  // is changed in memory all the same.
  Status Change(const std::function<void(LocalState&)>& edit, bool insist = false);

 private:
  std::filesystem::path path_;
  mutable std::mutex mutex_;
  LocalState state_;
};

}  // namespace coldbase::db

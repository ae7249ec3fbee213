#pragma once

#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "base/result.h"

namespace coldbase::db {

struct PreparedRecord {
  std::uint64_t id = 0;
  std::uint64_t store_id = 0;
  std::string xid;  // The SQL server's name for the transaction.
  bool decided = false;
  bool commit = false;
  // The prepare may not have reached the journal, and no log of the SQL server records whether it
  // did. So a restart rolls the transaction back.
  bool tentative = false;

  static auto Fields(auto& self) {
    return std::tie(self.id, self.store_id, self.xid, self.decided, self.commit, self.tentative);
  }
};

// The transactions that this server has begun to prepare, until the journal has their outcome.
// MariaDB asks for them as it starts, whether or not the store answers, and says only once what
// became of each. Thread-safe.
class PreparedFile {
 public:
  static Result<std::unique_ptr<PreparedFile>> Open(std::filesystem::path path);

  bool empty() const;
  // The transactions that have an outcome, or else the transactions that have none yet.
  std::vector<PreparedRecord> Records(bool decided) const;
  std::optional<PreparedRecord> Find(std::uint64_t id) const;
  // These change memory only. The first decision stands.
  void Add(PreparedRecord record);
  void Decide(std::uint64_t id, bool commit);
  void Confirm(std::uint64_t id);
  void Remove(std::uint64_t id);

  // Syncs the changes made before the call, if there are any. Callers that wait together share one
  // write.
  Status Save();
  // As Save, but does nothing if the disk already has the record with this id.
  Status SaveThrough(std::uint64_t id);

 private:
  struct Contents {
    std::vector<PreparedRecord> records;

    static auto Fields(auto& self) { return std::tie(self.records); }
  };

  std::filesystem::path path_;
  mutable std::mutex mutex_;
  Contents contents_;
  std::uint64_t changes_ = 0;
  bool saving_ = false;
  std::condition_variable saved_;
  std::uint64_t saved_changes_ = 0;
  std::unordered_set<std::uint64_t> unsaved_ids_;
};

}  // namespace coldbase::db

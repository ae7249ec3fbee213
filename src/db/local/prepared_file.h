#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "base/result.h"

namespace coldbase::db {

struct PreparedRecord {
  std::uint64_t id = 0;
  std::uint64_t store_id = 0;
  std::string xid;  // The SQL server's name for the transaction.
  bool decided = false;
  bool commit = false;
  // Its prepare may not have landed, and no log of the server's will tell. A restart rolls it back.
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

  std::vector<PreparedRecord> records() const;
  // These change memory only. The first decision stands.
  void Add(PreparedRecord record);
  void Decide(std::uint64_t id, bool commit);
  void Confirm(std::uint64_t id);
  void Remove(std::uint64_t id);

  // Syncs the changes made before the call, if there are any. Callers that wait together share one
  // write.
  Status Save();

 private:
  struct Contents {
    std::vector<PreparedRecord> records;

    static auto Fields(auto& self) { return std::tie(self.records); }
  };

  std::filesystem::path path_;
  mutable std::mutex mutex_;
  Contents contents_;
  std::uint64_t changes_ = 0;
  std::mutex save_mutex_;
  std::uint64_t saved_changes_ = 0;
};

}  // namespace coldbase::db

#pragma once

#include <cstdint>
#include <map>

#include "mariadb/tiered/client_host.h"
#include "table/tiered/cold_writer.h"

namespace coldbase::mariadb {

// Puts rows that have been cold into InnoDB. It goes past ha_partition, which would forget the
// partition of the row that its scan is on.
class HotWriter final : public table::WriteHost {
 public:
  HotWriter(TABLE& table, handler& inner, ClientHost& client);
  ~HotWriter() override { EndStatement(); }

  void EndStatement();
  // Returns the key for which an insert has failed since the last call, or MAX_KEY.
  uint TakeDuplicateKey() { return std::exchange(duplicate_key_, MAX_KEY); }

  Status InsertHot(const uchar* record) override;
  Status InsertAndDeleteHot(const uchar* record) override;
  Result<bool> LockHotKey(std::uint32_t key, const uchar* record) override;
  // As table::SearchHost::LockHotVersion.
  Result<bool> LockByKey(const uchar* record, db::LockMode lock);

 private:
  Result<handler*> HandlerFor(const uchar* record);
  Status Insert(handler& partition, const uchar* record);
  Status CheckDiskSpace(const uchar* record);
  Result<handler*> CloneOf(handler& partition);
  // Locks the row that has the record's value of a unique key, through a clone, and deletes it if
  // `erase` is set. Returns whether there was such a row.
  Result<bool> FindByKey(handler& partition, uint key, const uchar* record, db::LockMode lock,
                         bool erase);

  TABLE& table_;
  handler& inner_;
  ClientHost& client_;
  uint duplicate_key_ = MAX_KEY;
  std::uint64_t promoted_bytes_ = 0;  // By this statement.
  std::uint64_t checked_bytes_ = 0;
  // A delete needs a cursor on its row, and the statement's own cursor must stay where it is.
  std::map<handler*, handler*> clones_;
  MEM_ROOT clone_memory_{};
};

}  // namespace coldbase::mariadb

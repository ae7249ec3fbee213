// What an INSERT, UPDATE or DELETE has to do about the cold part. InnoDB does the rest.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "table/layout/row_encoder.h"
#include "table/tiered/cold_view.h"

namespace coldbase::table {

// The adapter's access to the hot part, which does not disturb a running search.
class WriteHost {
 public:
  virtual ~WriteHost() = default;

  // Inserts a row that has been cold. It generates no AUTO_INCREMENT value.
  virtual Status InsertHot(const Byte* record) = 0;
  virtual Status InsertAndDeleteHot(const Byte* record) = 0;
  // Locks the record's value of that unique key of the logical schema, and returns whether a hot
  // row has it.
  virtual Result<bool> LockHotKey(std::uint32_t key, const Byte* record) = 0;
};

// One more than the record's AUTO_INCREMENT value, or zero.
std::uint64_t NextAutoIncrement(const RowMapping& mapping, const Byte* record);

// For one thread at a time. Both arguments must outlive it. A `before` record has all fields, and
// its row is locked. After kDuplicateKey nothing has changed, and after another error the statement
// must be rolled back.
class ColdWriter {
 public:
  ColdWriter(ColdView& view, WriteHost& host);

  void EndStatement() {
    if (reader_) reader_->Close();
  }

  // Comes before InnoDB inserts or updates a row. `before` is null for an insert. Fails with
  // kDuplicateKey if a cold row has one of the new unique keys.
  Status CheckUniqueKeys(const Byte* before, const Byte* after);
  // The key of the logical schema for which that last failed.
  std::uint32_t duplicate_key() const { return duplicate_key_; }
  // In place of that for REPLACE and upserts. It promotes the cold rows that are in the way, so
  // that InnoDB finds the duplicates in its own order. Where a promotion could change what the
  // transaction's snapshot shows, it fails like CheckUniqueKeys instead.
  Status PromoteDuplicates(const Byte* after);
  // Comes after InnoDB has changed a hot row. Either record may be null.
  Status NoteHotChange(const Byte* before, const Byte* after);

  // Returns false, and changes nothing, if the two records are the same row.
  Result<bool> UpdateCold(const Byte* before, const Byte* after);
  Status DeleteCold(const Byte* before);
  Status Promote(const Byte* record);

 private:
  // Leaves the record's unique key in `key_`. False if it has none there, or no cold row can.
  Result<bool> MayBeCold(std::uint32_t index, const Byte* record);
  // Looks for a live cold row with `key_`, locks it, and reads it into `found_`.
  Result<bool> FindLive(std::uint32_t index, db::LockMode lock);
  Status FindFirstDuplicate(const Byte* after);
  Status CheckHotKeys(const Byte* after);
  Result<bool> HasHotDuplicate(std::uint32_t index, const Byte* record);
  Status HideFromOwnSnapshot(const Byte* record);
  Byte* found() { return reinterpret_cast<Byte*>(found_.data()); }

  ColdView& view_;
  WriteHost& host_;
  const RowMapping& mapping_;
  std::unique_ptr<RowReader> reader_;
  std::unique_ptr<RowEncoder> before_encoder_;
  std::unique_ptr<RowEncoder> after_encoder_;
  std::string key_;
  std::string other_key_;
  std::string found_;
  std::uint32_t duplicate_key_ = kNoKey;
};

}  // namespace coldbase::table

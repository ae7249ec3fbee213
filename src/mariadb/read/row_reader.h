#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/transaction.h"
#include "mariadb/pushdown/pushdown.h"
#include "mariadb/read/access.h"
#include "mariadb/read/row_forecast.h"
#include "mariadb/table/row_decoder.h"

namespace coldbase::mariadb {

// Where a walk starts, relative to the keys that begin with a search key.
enum class Start : std::uint8_t { kFirstOf, kLastOf, kAtOrAfter, kAfter, kAtOrBefore, kBefore };

// Walks one index of a table, and delivers rows into the server's records. Each reading call says
// whether there was a row, and leaves the record alone if not.
class RowReader {
 public:
  // All three must outlive it.
  RowReader(const TABLE& table, const TableLayout& layout, const db::TableRef& ref)
      : table_(table),
        layout_(layout),
        ref_(ref),
        entry_decoder_(table, layout),
        row_decoder_(table, layout) {}

  // No network. The transaction must last until Close or the next Open.
  void Open(db::Transaction& transaction, const Access& access, std::uint32_t index);
  // A new statement goes on with the same walk, in its own view.
  void Resume(db::Transaction& transaction, const Access& access);
  // Lets go of blocks and runs. Delivered blobs stay valid until Release.
  void Close();
  void Release();

  // For a key that is not wanted, the next that may be, or an empty one if there is none.
  using Sieve = std::function<std::optional<std::string>(std::string_view key)>;
  // The walk that the next Seek starts wants nothing outside `low <= key < high`, where an empty
  // `high` is no bound. It may then leave out any such row. Only a CELLS table gains by it.
  void SetBounds(std::string low, std::string high, Sieve sieve = nullptr) {
    next_bounds_ = {std::move(low), std::move(high), std::move(sieve)};
  }

  // The walk that the next Seek starts may leave rows out, as `pushdown` says, and ends before
  // `end` unless that is empty. The pushdown must last until Close, or the next call.
  void PushDown(Pushdown* pushdown, std::string end) {
    EndScan();
    pushdown_ = pushdown;
    scan_end_ = std::move(end);
  }
  // Whether Next would start a walk.
  bool unplaced() const { return state_ == State::kUnplaced; }

  // `parts` is how many key parts `key` has.
  Result<bool> Seek(Start start, std::string_view key, std::size_t parts, uchar* record);
  // From the start, or the end, if there was no Seek.
  Result<bool> Next(uchar* record) { return Move(true, record); }
  Result<bool> Prev(uchar* record) { return Move(false, record); }
  Result<bool> NextWithin(std::string_view prefix, uchar* record);

  // The statement does not want the row last delivered.
  void RejectRow();
  // A scan of the primary index then delivers a locked row's committed version without waiting. If
  // that is not rejected, the next read waits, and delivers the row again.
  void AllowPeeking(bool allow) { may_peek_ = allow && !access_.keeps_misses; }
  bool peeked() const { return peeked_; }

  // The hidden key of the row last delivered.
  std::uint64_t row_id() const { return row_id_; }
  // The newest timestamp among its cells, if it is locked and was read from HBase.
  std::int64_t written_at() const { return written_at_; }
  // A change that this handler made is no reason to read anything again.
  void NoteOwnChange() {
    ++version_.own_changes;
    newly_locked_ = false;
  }

 private:
  enum class State : std::uint8_t { kUnplaced, kOnRow, kPastEnd, kBeforeStart, kMissed };

  struct Bounds {
    std::string low;
    std::string high;
    Sieve sieve;
  };

  Result<bool> Move(bool forward, uchar* record);
  Status Refresh();
  // Whether a locking read has to look again.
  Result<bool> Outdated();
  Status Place();
  Status PlaceScan();
  void EndScan();
  Result<bool> GoOnScanning(uchar* record);
  void AimBeyondCurrent(bool forward, std::string_view prefix);
  Result<bool> Arrive(uchar* record);
  bool Hashed() const;
  Result<bool> LockSearchKey(std::size_t parts);
  Status LockCurrent();
  Result<bool> ReadPeekedAgain(uchar* record);
  Status Sift();
  // False if the entry no longer stands for a row, as it may in a CELLS table.
  Result<bool> Deliver(uchar* record);
  Result<bool> FetchRow();

  void PlanColumns();

  const TABLE& table_;
  const TableLayout& layout_;
  const db::TableRef& ref_;
  db::Transaction* transaction_ = nullptr;
  Access access_;
  std::uint32_t index_ = 0;

  std::unique_ptr<db::IndexCursor> cursor_;
  std::unique_ptr<db::IndexCursor> rows_;  // The primary index, when walking another.
  db::TableVersion version_;
  bool stale_ = true;  // The cursors are absent, or of an earlier statement.
  State state_ = State::kUnplaced;

  // The last search, kept so that it can be repeated on newer cursors.
  Start start_ = Start::kAtOrAfter;
  std::string key_;
  std::string prefix_;  // If not empty, the walk stays within it.
  bool whole_primary_key_ = false;
  std::optional<Bounds> bounds_;
  std::optional<Bounds> next_bounds_;
  Pushdown* pushdown_ = nullptr;
  std::string scan_end_;
  db::Scan* scan_ = nullptr;  // Set while it moves the cursor.

  std::vector<my_bitmap_map> planned_fields_;
  bool needs_row_ = false;  // The walked index lacks some of the wanted fields.
  RowDecoder entry_decoder_;
  RowDecoder row_decoder_;
  // Columns of the entry and of the row that hold the same field.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> shared_columns_;
  RowForecast forecast_;
  std::string primary_key_;
  bool newly_locked_ = false;  // The current row was not locked before this read.
  bool may_peek_ = false;
  bool peeked_ = false;
  std::uint64_t row_id_ = 0;
  std::int64_t written_at_ = 0;
};

}  // namespace coldbase::mariadb

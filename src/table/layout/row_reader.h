#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/scan/scan.h"
#include "db/transaction.h"
#include "table/layout/layout.h"
#include "table/layout/row_prefetcher.h"

namespace coldbase::table {

// Where a scan starts, relative to the keys that begin with a search key.
enum class Start : std::uint8_t { kFirstOf, kLastOf, kAtOrAfter, kAfter, kAtOrBefore, kBefore };

inline bool IsForward(Start start) {
  return start == Start::kFirstOf || start == Start::kAtOrAfter || start == Start::kAfter;
}

// How a statement reads a table.
struct ReadMode {
  db::View view = db::View::kSnapshot;
  std::optional<db::LockMode> lock;  // Taken on each row, which is then read in its newest version.
  bool whole_rows = false;           // Read every field, since the statement may change the row.
  bool skip_locked = false;
  bool keeps_unmatched_locks = true;  // Rows and keys that turn out not to be wanted stay locked.
};

// Scans one index of a table, and copies rows into the server's records. Each reading call returns
// whether there was a row, and leaves the record alone if there was none.
class RowReader {
 public:
  // All three arguments must outlive the reader.
  RowReader(const Layout& layout, Host& host, const db::TableRef& ref)
      : layout_(layout),
        mapping_(layout.mapping()),
        host_(host),
        ref_(ref),
        wanted_fields_(mapping_.fields.size(), true),
        entry_decoder_(layout.NewDecoder(host)),
        row_decoder_(layout.NewDecoder(host)) {}

  std::uint32_t index() const { return index_; }
  // Later reads put at least these fields into the record. At first all are wanted.
  void SetWantedFields(const std::vector<bool>& wanted) {
    wanted_fields_ = wanted;
    columns_planned_ = false;
  }

  // Does not use the network. The transaction must last until Close or the next Open.
  void Open(db::Transaction& transaction, const ReadMode& mode, std::uint32_t index);
  // Lets a new statement continue the same scan, in its own view.
  void Resume(db::Transaction& transaction, const ReadMode& mode);
  // Releases blocks and runs. Blobs that were copied to records stay valid until ReleaseBlobs.
  void Close();
  void ReleaseBlobs();

  // Returns nullopt if the key is wanted. Otherwise returns the next key that may be wanted, or an
  // empty string if there is none.
  using SkipFilter = std::function<std::optional<std::string>(std::string_view key)>;
  // Says that the scan that the next Seek starts needs nothing outside `low <= key < high`, where
  // an empty `high` is no bound. The reader may then leave out any such row. This saves work only
  // for a table with a base table.
  void SetBounds(std::string low, std::string high, SkipFilter filter = nullptr) {
    next_bounds_ = {std::move(low), std::move(high), std::move(filter)};
  }

  // Lets `scan` filter and aggregate the rows that the next Seek goes over. Rows from `end` on are
  // not needed, unless `end` is empty. `scan` may be null, and must last until Close or the next
  // call.
  void PushDown(db::Scan* scan, std::string end) {
    if (scan != pushdown_) EndScan();
    pushdown_ = scan;
    scan_end_ = std::move(end);
  }
  bool has_pushdown() const { return pushdown_ != nullptr; }
  // Whether the pushed-down scan chose the last row read, which may then be a partial aggregate.
  bool scanning() const { return scan_ != nullptr; }
  // Whether Next would start at the beginning of the index.
  bool unpositioned() const { return state_ == State::kUnpositioned; }

  // Fetches the blocks that seeks to the first of these keys will need. Returns how many keys need
  // no further call, which is at least one. A Seek must follow.
  Result<std::size_t> Prefetch(std::span<const std::string> keys);

  // `parts` is how many key parts `key` has.
  Result<bool> Seek(Start start, std::string_view key, std::size_t parts, Byte* record);
  // Without an earlier Seek, these start at the first and the last row.
  Result<bool> Next(Byte* record) { return Move(true, record); }
  Result<bool> Prev(Byte* record) { return Move(false, record); }
  Result<bool> NextWithin(std::string_view prefix, Byte* record);

  // Says that the statement does not want the last row read, so that its lock may be released.
  void RejectRow();
  // In a semi-consistent read, as in InnoDB, a scan of the primary index returns the committed
  // version of a row that another transaction has locked, without waiting. Unless the row is
  // rejected, the next read waits for the lock and returns the row again.
  void AllowSemiConsistentReads(bool allow) {
    semi_consistent_allowed_ = allow && !mode_.keeps_unmatched_locks;
  }
  bool read_semi_consistently() const { return read_semi_consistently_; }

  // The key of the last row read, in the scanned index.
  std::string_view key() const { return cursor_->key(); }
  // The hidden key of the last row read.
  std::uint64_t row_id() const { return row_id_; }
  // The newest timestamp among that row's cells, if the row is locked and was read from HBase.
  std::int64_t written_at() const { return written_at_; }
  // Notes a change made through this reader's own table handle, which does not outdate the cursors.
  void NoteOwnChange() {
    ++version_.own_changes;
    newly_locked_ = false;
  }

 private:
  enum class State : std::uint8_t { kUnpositioned, kOnRow, kPastEnd, kBeforeStart, kMissed };

  struct Bounds {
    std::string low;
    std::string high;
    SkipFilter filter;
  };

  Result<bool> Move(bool forward, Byte* record);
  Status ReopenCursors();
  // Whether the cursors must be reopened: they are of an earlier statement, or this is a locking
  // read and the table has changed.
  Result<bool> CursorsAreOutdated();
  Status PositionCursor();
  Status PositionScan();
  void EndScan();
  Result<bool> ContinueScan(Byte* record);
  void SetSearchAfterCurrent(bool forward, std::string_view prefix);
  Result<bool> ReadCurrentRow(Byte* record);
  bool IndexIsHashed() const;
  Result<bool> LockSearchKey(std::size_t parts);
  Status LockCurrent();
  Result<bool> LockAndReadAgain(Byte* record);
  Status SkipOutOfBounds();
  // Returns false if the index entry does not match a row. That can happen with a base table, which
  // has no snapshot.
  Result<bool> CopyToRecord(Byte* record);
  Result<bool> FetchRow();

  void PlanColumns();

  const Layout& layout_;
  const RowMapping& mapping_;
  Host& host_;
  const db::TableRef& ref_;
  db::Transaction* transaction_ = nullptr;
  ReadMode mode_;
  std::uint32_t index_ = 0;

  std::unique_ptr<db::IndexCursor> cursor_;
  // A cursor on the primary index, if `index_` is a secondary one.
  std::unique_ptr<db::IndexCursor> primary_cursor_;
  db::TableVersion version_;
  bool stale_ = true;  // The cursors are absent, or of an earlier statement.
  State state_ = State::kUnpositioned;

  // The last search, kept so that it can be repeated on newer cursors.
  Start start_ = Start::kAtOrAfter;
  std::string key_;
  std::string prefix_;  // If not empty, the scan stays within this prefix.
  bool whole_primary_key_ = false;
  std::optional<Bounds> bounds_;
  std::optional<Bounds> next_bounds_;
  db::Scan* pushdown_ = nullptr;
  std::string scan_end_;
  // Equal to `pushdown_` while that moves the cursor, and otherwise null.
  db::Scan* scan_ = nullptr;

  std::vector<bool> wanted_fields_;
  bool columns_planned_ = false;
  bool needs_row_ = false;  // The scanned index lacks some of the wanted fields.
  const std::unique_ptr<RowDecoder> entry_decoder_;
  const std::unique_ptr<RowDecoder> row_decoder_;
  // Columns of the entry and of the row that hold the same field.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> shared_columns_;
  RowPrefetcher prefetcher_;
  std::string primary_key_;
  bool newly_locked_ = false;  // The current row was not locked before this read.
  bool semi_consistent_allowed_ = false;
  bool read_semi_consistently_ = false;
  std::uint64_t row_id_ = 0;
  std::int64_t written_at_ = 0;
};

}  // namespace coldbase::table

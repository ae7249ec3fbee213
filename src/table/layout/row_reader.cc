#include "table/layout/row_reader.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "base/bytes.h"

namespace coldbase::table {

void RowReader::Open(db::Transaction& transaction, const ReadMode& mode, std::uint32_t index) {
  Close();
  index_ = index;
  Resume(transaction, mode);
}

void RowReader::Resume(db::Transaction& transaction, const ReadMode& mode) {
  transaction_ = &transaction;
  mode_ = mode;
  stale_ = true;
  columns_planned_ = false;
  if (mode.keeps_unmatched_locks) semi_consistent_allowed_ = false;
}

void RowReader::Close() {
  pushdown_ = nullptr;
  EndScan();
  cursor_.reset();
  primary_cursor_.reset();
  version_ = {};
  stale_ = true;
  bounds_.reset();
  next_bounds_.reset();
  state_ = State::kUnpositioned;
  read_semi_consistently_ = newly_locked_ = false;
}

void RowReader::ReleaseBlobs() {
  entry_decoder_->ReleaseBlobs();
  row_decoder_->ReleaseBlobs();
}

Status RowReader::ReopenCursors() {
  EndScan();
  stale_ = true;
  state_ = State::kMissed;
  const bool newest = mode_.view == db::View::kNewest;
  while (true) {
    if (newest) {
      CB_ASSIGN(version_, transaction_->VersionOf(ref_));
    }
    CB_ASSIGN(cursor_, transaction_->Read(ref_, index_, mode_.view));
    if (index_ != 0) {
      CB_ASSIGN(primary_cursor_, transaction_->Read(ref_, 0, mode_.view));
    }
    // Without locks, a commit between the two calls of Read would leave the secondary and the
    // primary index at different versions. Open both again if that happened.
    if (!newest || mode_.lock || index_ == 0 || cursor_->base() != nullptr) break;
    CB_ASSIGN(const db::TableVersion now, transaction_->VersionOf(ref_));
    if (now == version_) break;
  }
  PlanColumns();
  stale_ = false;
  return {};
}

Result<bool> RowReader::CursorsAreOutdated() {
  if (stale_ || !mode_.lock) return stale_;
  CB_ASSIGN(const db::TableVersion now, transaction_->VersionOf(ref_));
  return now != version_;
}

Result<bool> RowReader::Seek(Start start, std::string_view key, std::size_t parts, Byte* record) {
  const db::IndexDefinition& index = mapping_.definition.indexes[index_];
  const bool within = start == Start::kFirstOf || start == Start::kLastOf;
  start_ = start;
  key_ = key;
  prefix_ = within ? key : std::string_view();
  whole_primary_key_ = within && index_ == 0 && parts == index.schema.key.size();
  bounds_ = std::exchange(next_bounds_, std::nullopt);
  // With a base table, stepping back out of a prefix would start a new HBase scan. Stepping back
  // within bounds does not, so use the bounds.
  if (bounds_ && start == Start::kLastOf && !whole_primary_key_) {
    bounds_->low = std::max(bounds_->low, key_);
    start_ = Start::kAtOrBefore;
    prefix_.clear();
  }
  prefetcher_.BeginScan();
  state_ = State::kMissed;
  read_semi_consistently_ = newly_locked_ = false;
  bool key_is_new = false;
  if (mode_.lock && within) {
    const Result<bool> locked = LockSearchKey(parts);
    if (mode_.skip_locked && locked.Is(ErrorCode::kLockTimeout)) return false;
    CB_ASSIGN(key_is_new, locked);
  }
  CB_ASSIGN(const bool outdated, CursorsAreOutdated());
  if (outdated) CB_TRY(ReopenCursors());
  if (!columns_planned_) PlanColumns();
  const bool scans = pushdown_ != nullptr && IsForward(start) && !whole_primary_key_;
  if (!scans) EndScan();
  CB_TRY(scans ? PositionScan() : PositionCursor());
  CB_ASSIGN(const bool found, ReadCurrentRow(record));
  if (key_is_new && found && index_ == 0) newly_locked_ = true;
  if (key_is_new && !found && !mode_.keeps_unmatched_locks && !IndexIsHashed())
    transaction_->Unlock(ref_, index_, key_);
  return found;
}

Result<std::size_t> RowReader::Prefetch(std::span<const std::string> keys) {
  if (stale_) CB_TRY(ReopenCursors());
  if (!columns_planned_) PlanColumns();
  return cursor_->Prefetch(keys);
}

bool RowReader::IndexIsHashed() const {
  const std::uint32_t key = mapping_.indexes[index_].key_number;
  return key != kNoKey && mapping_.spec->schema.keys[key].hashed;
}

// Locks the search key itself if it is a whole unique key, and returns whether it is newly locked.
// That waits for an uncommitted insert of the key, and blocks later inserts. For a UNIQUE key USING
// HASH, the server checks for duplicates by searching, so only this lock keeps the key unique.
Result<bool> RowReader::LockSearchKey(std::size_t parts) {
  const std::uint32_t unique_parts = mapping_.definition.indexes[index_].unique_parts;
  if (!IndexIsHashed() && (unique_parts == 0 || parts != unique_parts)) return false;
  return transaction_->Lock(ref_, index_, key_, *mode_.lock, !mode_.skip_locked);
}

Status RowReader::PositionCursor() {
  prefetcher_.NoteSeek();
  if (cursor_->base() != nullptr)
    cursor_->SetBounds(bounds_ ? bounds_->low : std::string_view(),
                       bounds_ ? bounds_->high : std::string_view());
  if (whole_primary_key_) return cursor_->Find(key_);
  switch (start_) {
    case Start::kFirstOf:
    case Start::kAtOrAfter:
      return cursor_->SeekWithin(prefix_, key_);
    case Start::kLastOf:
      return cursor_->SeekLastWithin(prefix_);
    case Start::kAtOrBefore:
      return cursor_->SeekBefore(PrefixEnd(key_));
    case Start::kBefore:
      return cursor_->SeekBefore(key_);
    case Start::kAfter:
      break;
  }
  const std::string after = PrefixEnd(key_);
  // No entry has the empty key, so finding it leaves the cursor on nothing.
  return after.empty() ? cursor_->Find("") : cursor_->SeekWithin(prefix_, after);
}

Status RowReader::PositionScan() {
  scan_ = pushdown_;
  scan_->Attach(*cursor_, prefix_.empty() ? scan_end_ : PrefixEnd(prefix_));
  return PositionCursor();
}

void RowReader::EndScan() {
  if (scan_ != nullptr) std::exchange(scan_, nullptr)->Detach();
}

Result<bool> RowReader::ContinueScan(Byte* record) {
  state_ = State::kMissed;
  CB_TRY(cursor_->Next());
  return ReadCurrentRow(record);
}

void RowReader::SetSearchAfterCurrent(bool forward, std::string_view prefix) {
  start_ = forward ? Start::kAfter : Start::kBefore;
  key_ = cursor_->key();
  prefix_ = prefix;
  whole_primary_key_ = false;
}

Result<bool> RowReader::Move(bool forward, Byte* record) {
  if (state_ != State::kOnRow) [[unlikely]] {
    if (state_ == (forward ? State::kPastEnd : State::kBeforeStart)) return false;
    // After a search that found nothing, the scan goes on from where the key would be.
    if (state_ != State::kMissed) key_.clear();
    const std::string key = key_;
    const Start start = forward ? Start::kAtOrAfter : Start::kAtOrBefore;
    return Seek(start, key, 0, record);
  }
  if (scan_ != nullptr) {
    if (forward) return ContinueScan(record);
    EndScan();
  }
  if (read_semi_consistently_) [[unlikely]]
    return LockAndReadAgain(record);
  start_ = forward ? Start::kAfter : Start::kBefore;
  if (stale_ || mode_.lock || !prefix_.empty()) [[unlikely]] {
    SetSearchAfterCurrent(forward, {});
    cursor_->ClearPrefix();
    CB_ASSIGN(const bool outdated, CursorsAreOutdated());
    if (outdated) {
      CB_TRY(ReopenCursors());
      CB_TRY(PositionCursor());
      return ReadCurrentRow(record);
    }
  }
  state_ = State::kMissed;
  CB_TRY(forward ? cursor_->Next() : cursor_->Prev());
  return ReadCurrentRow(record);
}

Result<bool> RowReader::NextWithin(std::string_view prefix, Byte* record) {
  if (state_ != State::kOnRow || (whole_primary_key_ && prefix == key_)) return false;
  if (scan_ != nullptr && prefix == prefix_) return ContinueScan(record);
  EndScan();
  if (read_semi_consistently_) {
    prefix_ = prefix;
    return LockAndReadAgain(record);
  }
  CB_ASSIGN(const bool outdated, CursorsAreOutdated());
  const bool can_step = !outdated && prefix == prefix_ && !whole_primary_key_;
  if (!can_step || mode_.lock) SetSearchAfterCurrent(true, prefix);
  state_ = State::kMissed;
  if (outdated) CB_TRY(ReopenCursors());
  CB_TRY(can_step ? cursor_->Next() : PositionCursor());
  return ReadCurrentRow(record);
}

Result<bool> RowReader::ReadCurrentRow(Byte* record) {
  if (!columns_planned_) [[unlikely]]
    PlanColumns();
  while (true) {
    if (bounds_) [[unlikely]]
      CB_TRY(SkipOutOfBounds());
    if (mode_.lock) CB_TRY(LockCurrent());
    if (!cursor_->Valid()) {
      if (prefix_.empty()) state_ = IsForward(start_) ? State::kPastEnd : State::kBeforeStart;
      return false;
    }
    CB_ASSIGN(const bool copied, CopyToRecord(record));
    if (copied) break;
    if (host_.IsKilled()) return InterruptedError();
    CB_TRY(IsForward(start_) ? cursor_->Next() : cursor_->Prev());
  }
  state_ = State::kOnRow;
  return true;
}

Status RowReader::SkipOutOfBounds() {
  while (cursor_->Valid()) {
    if (host_.IsKilled()) return InterruptedError();
    const std::string_view key = cursor_->key();
    // Only the base table obeys the bounds, so entries from the layers are checked here.
    const bool beyond =
        IsForward(start_) ? !bounds_->high.empty() && key >= bounds_->high : key < bounds_->low;
    const std::optional<std::string> next = beyond            ? ""
                                            : bounds_->filter ? bounds_->filter(key)
                                                              : std::nullopt;
    if (!next) break;
    CB_TRY(next->empty() ? cursor_->Find("") : cursor_->Seek(*next));
  }
  return {};
}

// Leaves the cursor invalid, or on a row that is locked and read in its newest version. Waiting for
// a lock may outdate the cursors, and the search is then repeated. A semi-consistent read may stop
// on a row without locking it.
Status RowReader::LockCurrent() {
  const bool semi_consistent = semi_consistent_allowed_ && index_ == 0 && !whole_primary_key_ &&
                               !std::exchange(read_semi_consistently_, false);
  const bool wait = !semi_consistent && !mode_.skip_locked;
  std::string locked;
  newly_locked_ = false;
  while (cursor_->Valid()) {
    CB_TRY(entry_decoder_->Read(*cursor_));
    primary_key_.clear();
    mapping_.definition.AppendPrimaryKey(primary_key_, index_, entry_decoder_->values());
    if (primary_key_ == locked) return {};
    if (newly_locked_ && !mode_.keeps_unmatched_locks) transaction_->Unlock(ref_, 0, locked);
    newly_locked_ = false;
    const Result<bool> taken = transaction_->Lock(ref_, 0, primary_key_, *mode_.lock, wait);
    if (!wait && taken.Is(ErrorCode::kLockTimeout)) {
      read_semi_consistently_ = semi_consistent;
      if (semi_consistent) return {};
      if (host_.IsKilled()) return InterruptedError();
      CB_TRY(IsForward(start_) ? cursor_->Next() : cursor_->Prev());
      continue;
    }
    CB_ASSIGN(newly_locked_, taken);
    CB_ASSIGN(const bool outdated, CursorsAreOutdated());
    if (!outdated) return {};
    locked = primary_key_;
    CB_TRY(ReopenCursors());
    CB_TRY(PositionCursor());
  }
  if (newly_locked_ && !mode_.keeps_unmatched_locks) transaction_->Unlock(ref_, 0, locked);
  return {};
}

Result<bool> RowReader::LockAndReadAgain(Byte* record) {
  start_ = IsForward(start_) ? Start::kAtOrAfter : Start::kAtOrBefore;
  key_ = cursor_->key();
  CB_TRY(ReopenCursors());
  CB_TRY(PositionCursor());
  return ReadCurrentRow(record);
}

void RowReader::RejectRow() {
  read_semi_consistently_ = false;
  if (std::exchange(newly_locked_, false) && !mode_.keeps_unmatched_locks) {
    transaction_->Unlock(ref_, 0, primary_key_);
  }
}

Result<bool> RowReader::FetchRow() {
  primary_key_.clear();
  mapping_.definition.AppendPrimaryKey(primary_key_, index_, entry_decoder_->values());
  CB_TRY(
      prefetcher_.Advance({mapping_.definition, index_, *cursor_, *primary_cursor_}, primary_key_));
  CB_TRY(primary_cursor_->Find(primary_key_));
  if (!primary_cursor_->Valid()) {
    if (primary_cursor_->base() != nullptr) return false;
    return Fail(ErrorCode::kCorrupt, "an index names a row that is not there");
  }
  CB_TRY(row_decoder_->Read(*primary_cursor_));
  return std::ranges::all_of(shared_columns_, [this](const auto& columns) {
    return entry_decoder_->values()[columns.first] == row_decoder_->values()[columns.second];
  });
}

Result<bool> RowReader::CopyToRecord(Byte* record) {
  CB_TRY(entry_decoder_->Read(*cursor_));
  if (layout_.capabilities().hidden_key) {
    row_id_ =
        entry_decoder_->values()[mapping_.definition.indexes[index_].primary_columns[0]].integer;
  }
  if (needs_row_) {
    CB_ASSIGN(const bool fetched, FetchRow());
    if (!fetched) return false;
  }
  if (mode_.lock) written_at_ = (needs_row_ ? primary_cursor_ : cursor_)->written_at();
  // To tell whether an update changed a row, the server compares whole bytes of NULL flags. So the
  // unused bits must have their default values.
  if (mode_.whole_rows)
    std::memcpy(record, mapping_.spec->default_record.data(), mapping_.spec->null_bytes);
  CB_TRY(entry_decoder_->Write(record));
  if (needs_row_) CB_TRY(row_decoder_->Write(record));
  // An update or a delete rebuilds the row key from the key columns' cells. Another HBase client
  // may have written cells that disagree with the row key, so check them.
  if (mode_.whole_rows && mode_.lock && written_at_ != 0)
    CB_TRY(layout_.CheckRowKey(record, primary_key_));
  return true;
}

void RowReader::PlanColumns() {
  entry_decoder_->Reset(index_);
  row_decoder_->Reset(0);
  shared_columns_.clear();
  needs_row_ = false;
  for (std::uint32_t field = 0; field < mapping_.fields.size(); ++field) {
    if (!mode_.whole_rows && !wanted_fields_[field] && !layout_.IsAlwaysRead(field)) continue;
    const std::uint32_t in_entry = mapping_.indexes[index_].column_of_field[field];
    const std::uint32_t in_row = mapping_.indexes[0].column_of_field[field];
    if (in_entry != kNoColumn) {
      entry_decoder_->AddField(field);
      if (!mapping_.definition.base || index_ == 0 || in_row == kNoColumn) continue;
      row_decoder_->AddColumn(in_row);
      shared_columns_.emplace_back(in_entry, in_row);
    } else if (in_row != kNoColumn) {
      row_decoder_->AddField(field);
      needs_row_ = true;
    }
  }
  if (needs_row_ || mode_.lock || layout_.capabilities().hidden_key) {
    for (const std::uint32_t column : mapping_.definition.indexes[index_].primary_columns) {
      entry_decoder_->AddColumn(column);
    }
  }
  cursor_->SetColumns(entry_decoder_->columns());
  if (index_ != 0) primary_cursor_->SetColumns(row_decoder_->columns());
  columns_planned_ = true;
}

}  // namespace coldbase::table

#include "table/tiered/merged_reader.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "table/codec/record_bytes.h"
#include "table/layout/row_encoder.h"

namespace coldbase::table {
namespace {

constexpr std::size_t kRowsLockedFirst = 256;

}  // namespace

MergedReader::MergedReader(ColdView& view, SearchHost& host)
    : view_(view), host_(host), mapping_(view.layout().mapping()), reader_(view.NewReader()) {}

void MergedReader::Open(std::uint32_t index) {
  Close();
  index_ = index;
}

void MergedReader::Close() {
  if (std::exchange(reader_is_open_, false)) reader_->Close();
  if (!promoted_.empty()) promoted_ = {};
  only_hot_ = true;
  on_cold_row_ = unlocked_ = false;
}

bool MergedReader::IsUniqueLookup() const {
  const std::uint32_t unique_parts = mapping_.definition.indexes[index_].unique_parts;
  if (search_.start != Start::kFirstOf || unique_parts == 0 || search_.key.parts < unique_parts)
    return false;
  const Byte* image = search_.key.bytes;
  for (const IndexPart& part : std::span(mapping_.indexes[index_].parts).first(unique_parts)) {
    const KeyPartCodec& codec = part.codec.value();
    if (codec.column().nullable && *image != 0) return false;
    image += codec.image_bytes();
  }
  return true;
}

void MergedReader::EncodeSearch() {
  if (std::exchange(encoded_, true)) return;
  const Layout& layout = view_.layout();
  layout.EncodeSearchKey(key_, view_.host(), index_, search_.key);
  const Start start = search_.start;
  const bool within_key = start == Start::kFirstOf || start == Start::kLastOf;
  low_.clear();
  high_.clear();
  if (within_key || forward()) low_ = key_;
  if (within_key || start == Start::kAtOrBefore) high_ = PrefixEnd(key_);
  if (start == Start::kBefore) high_ = key_;
  if (start == Start::kAfter) low_ = std::max(key_, PrefixEnd(key_));
  if (!within_key && search_.end) high_ = layout.EncodeBound(view_.host(), index_, search_.end);
}

Result<bool> MergedReader::MayFindCold() {
  const ColdPart& part = view_.part();
  if (part.summary->rows == 0) return false;
  EncodeSearch();
  if (!part.summary->Overlaps(index_, low_, high_)) return false;
  if (search_.start == Start::kFirstOf || search_.start == Start::kLastOf) {
    std::string shorter;
    const auto first_parts = [&](std::size_t parts) -> std::string_view {
      view_.layout().EncodeSearchKey(shorter, view_.host(), index_, {search_.key.bytes, parts});
      return shorter;
    };
    CB_ASSIGN(const bool may_have, part.MayHave(index_, key_, search_.key.parts, first_parts));
    if (!may_have) return false;
  }
  return host_.MayWantCold(*part.summary);
}

bool MergedReader::StartsAmongColdKeys() {
  const IndexSummary& keys = view_.part().summary->indexes[index_];
  if (search_.start == Start::kFirstOf || search_.start == Start::kLastOf) return true;
  return forward() ? low_ >= keys.min_key : !high_.empty() && high_ <= keys.max_key;
}

bool MergedReader::HotHeadComesBeforeAllCold() {
  if (!search_.ordered || hot_.state != State::kHasHead) return false;
  const IndexSummary& keys = view_.part().summary->indexes[index_];
  return Before(hot_.key, forward() ? keys.min_key : keys.max_key);
}

Result<bool> MergedReader::Seek(const Search& search, Byte* record) {
  search_ = search;
  unique_lookup_ = IsUniqueLookup();
  encoded_ = hot_ignores_range_ = on_cold_row_ = unlocked_ = looked_up_hidden_row_ = false;
  only_hot_ = true;
  hot_.state = State::kUnstarted;
  cold_.state = State::kEnded;
  in_record_ = nullptr;
  returned_key_.clear();
  if (!promoted_.empty()) promoted_ = {};

  // InnoDB takes its snapshot at the first read, and the summary must be newer than that.
  bool found_hot = false;
  if (!view_.reads_latest()) {
    CB_ASSIGN(found_hot, NoteHotRead(host_.FirstHot(record)));
    if (found_hot && unique_lookup_) return true;
    CB_TRY(view_.CheckSnapshot());
  }
  CB_ASSIGN(const bool may_find_cold, MayFindCold());
  if (!may_find_cold) return view_.reads_latest() ? NoteHotRead(host_.FirstHot(record)) : found_hot;

  // The server relies on a search that finds nothing to leave the record as it was.
  record_before_seek_ = ViewOf(record, mapping_.spec->default_record.size());
  only_hot_ = false;
  cold_.state = State::kUnstarted;
  if (!view_.reads_latest()) {
    CB_TRY(AcceptHot(found_hot, record));
  } else if (search_.ordered) {
    // A semi-consistent read could return a hot row that a move is just deleting. The merge would
    // then take the row's cold version for a hidden one, and the statement would miss both.
    if (semi_consistent_) CB_TRY(view_.HoldOffMoves());
    CB_TRY(LockColdRowsFirst(record));
  }
  CB_ASSIGN(const bool found, Merge(record));
  if (found) return true;
  std::ranges::copy(record_before_seek_, record);
  if (looked_up_hidden_row_ && view_.DetectsWriteConflicts())
    CB_TRY(view_.CheckDeletionIsOld(key_));
  return false;
}

// The holder of a cold row's lock may be about to promote the row. If this statement locked the gap
// in the hot part before it waited for that lock, the two would deadlock. So it locks the first
// cold rows that it is sure to need before it reads a hot one.
Status MergedReader::LockColdRowsFirst(Byte* record) {
  const bool whole_range = search_.locks_whole_range && !unique_lookup_;
  if (!whole_range && !StartsAmongColdKeys()) return {};
  std::size_t locked = 0;
  while (locked < (whole_range ? kRowsLockedFirst : 1)) {
    if (locked > 0) cold_.state = State::kNeedsHead;
    CB_TRY(FetchCold(record));
    if (cold_.state == State::kEnded || semi_consistent_) break;
    CB_ASSIGN(const bool live, ConfirmCold(record, false));
    if (live) ++locked;
  }
  if (locked == 0 || unique_lookup_) return {};
  if (whole_range) cold_.state = State::kUnstarted;
  return search_.promotes_into_gaps ? view_.QueueBehindOtherPromotions() : Status();
}

Result<bool> MergedReader::NextOfBoth(bool within_key, Byte* record) {
  // The server wants the row that it saw without a lock, so it gets the row again, locked.
  if (std::exchange(unlocked_, false)) {
    cold_.state = State::kHasHead;
    in_record_ = nullptr;
    CB_TRY(ConfirmCold(record, false));
  }
  if (search_.start == Start::kFirstOf && !within_key) {
    CB_TRY(LeaveKey(record));
  } else if (unique_lookup_ && on_cold_row_) {
    return false;
  }
  return Merge(record);
}

// Turns a search for a key into one that goes on beyond the rows with that key.
Status MergedReader::LeaveKey(Byte* record) {
  EncodeSearch();
  const bool cold_is_past_key = cold_.state == State::kEnded;
  search_.start = cold_is_past_key ? Start::kAfter : Start::kAtOrAfter;
  search_.end.reset();
  high_.clear();
  unique_lookup_ = only_hot_ = false;
  if (hot_.state == State::kEnded || hot_.state == State::kUnstarted) {
    MakeRoomFor(hot_, record);
    CB_TRY(AcceptHot(host_.SeekHotPastKey(record), record));
  }
  const Summary& summary = *view_.part().summary;
  if (cold_is_past_key && summary.Overlaps(index_, low_, high_)) cold_.state = State::kUnstarted;
  return {};
}

Result<bool> MergedReader::Merge(Byte* record) {
  while (true) {
    const bool cold_goes_first = !search_.ordered || unique_lookup_;
    if (!cold_goes_first || cold_.state == State::kEnded) CB_TRY(FetchHot(record));
    if (cold_.state == State::kUnstarted && HotHeadComesBeforeAllCold()) return ReturnHot(record);
    CB_TRY(FetchCold(record));
    if (cold_.state == State::kEnded) {
      CB_TRY(FetchHot(record));
      return ReturnHot(record);
    }
    if (!cold_goes_first && hot_.state == State::kHasHead) {
      if (Before(hot_.key, cold_.key)) return ReturnHot(record);
      // The row has been promoted, so a tombstone hides the cold version.
      if (hot_.key == cold_.key) {
        cold_.state = State::kNeedsHead;
        continue;
      }
    }
    CB_ASSIGN(const bool live, ConfirmCold(record, semi_consistent_));
    if (!live) continue;
    PutInRecord(cold_, record);
    if (!unlocked_) CB_TRY(CheckForWriteConflict(ColdView::Row::kLive, record));
    if (unlocked_) cold_.kept = ViewOf(record, mapping_.spec->default_record.size());
    cold_.state = State::kNeedsHead;
    if (view_.reads_latest() && !unlocked_) returned_key_ = cold_.key;
    on_cold_row_ = true;
    return true;
  }
}

Result<bool> MergedReader::ReturnHot(Byte* record) {
  on_cold_row_ = false;
  if (hot_.state == State::kEnded) return false;
  PutInRecord(hot_, record);
  hot_.state = State::kNeedsHead;
  if (view_.reads_latest()) returned_key_ = hot_.key;
  only_hot_ = cold_.state == State::kEnded && !hot_ignores_range_ && promoted_.empty();
  return true;
}

void MergedReader::MakeRoomFor(Side& side, Byte* record) {
  Side* const other = std::exchange(in_record_, &side);
  if (other != nullptr && other != &side && other->state == State::kHasHead)
    other->kept = ViewOf(record, mapping_.spec->default_record.size());
}

void MergedReader::PutInRecord(Side& side, Byte* record) {
  if (in_record_ == &side) return;
  MakeRoomFor(side, record);
  std::ranges::copy(side.kept, record);
}

Status MergedReader::FetchHot(Byte* record) {
  if (hot_.state == State::kHasHead || hot_.state == State::kEnded) return {};
  MakeRoomFor(hot_, record);
  const bool first = hot_.state == State::kUnstarted;
  return AcceptHot(first ? host_.FirstHot(record) : host_.NextHot(record), record);
}

// Makes the row that InnoDB has just read the hot head, or the first after it that may be that.
Status MergedReader::AcceptHot(Result<bool> found, Byte* record) {
  in_record_ = &hot_;
  const std::size_t parts = mapping_.indexes[index_].parts.size();
  for (;; found = host_.NextHot(record)) {
    hot_.state = State::kEnded;
    if (!found) return Fail(std::move(found.error()));
    if (!*found) return {};
    if (search_.ordered) ComputeKey(hot_.key, mapping_, index_, parts, record);
    if (hot_ignores_range_) {
      if (!returned_key_.empty() && !Before(returned_key_, hot_.key)) continue;
      if (forward() && !high_.empty() && hot_.key >= high_) return {};
    }
    if (!promoted_.empty() && promoted_.contains(ComputePrimaryKey(mapping_, record, 0))) continue;
    hot_.state = State::kHasHead;
    return {};
  }
}

// Without gap locks, another transaction may have promoted the cold head after InnoDB's cursor had
// passed its key. The statement would then find the row in neither tier.
Status MergedReader::FetchHotAgain(Byte* record) {
  const bool passed =
      hot_.state == State::kHasHead ? Before(cold_.key, hot_.key) : hot_.state == State::kEnded;
  if (!passed || !search_.ordered) return {};
  PutInRecord(cold_, record);
  hot_ignores_range_ = true;
  return AcceptHot(host_.SeekHotToRecord(record), record);
}

Status MergedReader::FetchCold(Byte* record) {
  if (cold_.state == State::kHasHead || cold_.state == State::kEnded) return {};
  cold_confirmed_ = false;
  // If the row has been promoted or deleted, the store need not be asked for it.
  if (cold_.state == State::kUnstarted && view_.reads_latest() && unique_lookup_ && index_ == 0) {
    cold_primary_key_ = key_;
    CB_ASSIGN(const auto row, view_.Check(key_, view_.mode().lock, !view_.mode().skip_locked));
    if (row != ColdView::Row::kLive) {
      looked_up_hidden_row_ = row == ColdView::Row::kHidden && !view_.mode().skip_locked;
      cold_.state = State::kEnded;
      return {};
    }
    cold_confirmed_ = true;
  }
  MakeRoomFor(cold_, record);
  while (true) {
    CB_ASSIGN(const bool found, ReadCold(record));
    if (found) cold_.key = reader_->key();
    if (!found || !InRange(cold_.key)) break;
    cold_.state = State::kHasHead;
    if (host_.AcceptsCold(record)) return {};
    if (view_.host().IsKilled()) return InterruptedError();
  }
  if (cold_confirmed_) view_.Unlock(cold_primary_key_);
  cold_.state = State::kEnded;
  return {};
}

Result<bool> MergedReader::ReadCold(Byte* record) {
  if (cold_.state == State::kUnstarted) return view_.Retrying([&] { return SeekCold(record); });
  if (unique_lookup_) return false;
  Result<bool> found = search_.start == Start::kFirstOf ? reader_->NextWithin(key_, record)
                       : forward()                      ? reader_->Next(record)
                                                        : reader_->Prev(record);
  while (!found && view_.host().WaitToRetry(found.error())) [[unlikely]] {
    reader_->PushDown(nullptr, {});
    found = reader_->Seek(forward() ? Start::kAfter : Start::kBefore, cold_.key, 0, record);
  }
  return found;
}

Result<bool> MergedReader::SeekCold(Byte* record) {
  if (!reader_is_open_) {
    CB_ASSIGN(reader_is_open_, view_.OpenReader(*reader_, index_));
    if (!reader_is_open_) return false;
    reader_->SetWantedFields(host_.WantedFields());
  }
  db::Scan* scan = nullptr;
  if (forward() && !unique_lookup_) {
    CB_ASSIGN(scan, PlanColdScan());
  }
  reader_->PushDown(scan, high_);
  return reader_->Seek(search_.start, key_, search_.key.parts, record);
}

// A partial aggregate must not include a hidden row, so the scan has to know all tombstones in
// advance. They name primary keys, and listing them pays only for a scan of the whole table.
Result<db::Scan*> MergedReader::PlanColdScan() {
  CB_ASSIGN(const bool may_hide, view_.MayHideAny());
  const bool may_list = index_ == 0 && key_.empty() && high_.empty() && !view_.reads_latest();
  db::Scan* const scan = host_.ColdScan(!may_hide || may_list);
  if (scan == nullptr || !scan->aggregates() || !may_hide) return scan;
  CB_ASSIGN(const std::vector<std::string>* const hidden, view_.SortedHiddenKeys());
  if (hidden == nullptr) return nullptr;
  scan->Exclude(*hidden);
  return scan;
}

Result<bool> MergedReader::ConfirmCold(Byte* record, bool may_skip_lock) {
  const ReadMode& mode = view_.mode();
  if (cold_confirmed_) return true;
  CB_ASSIGN(const bool may_hide, view_.MayHideAny());
  if (!may_hide) return cold_confirmed_ = true;
  PutInRecord(cold_, record);
  cold_primary_key_ = index_ == 0 ? cold_.key : ComputePrimaryKey(mapping_, record, 0);
  // As in InnoDB, only a scan of the primary index reads semi-consistently.
  may_skip_lock = may_skip_lock && index_ == 0 && !unique_lookup_ && !mode.skip_locked;
  CB_ASSIGN(const auto row,
            view_.Check(cold_primary_key_, mode.lock, !may_skip_lock && !mode.skip_locked));
  unlocked_ = row == ColdView::Row::kLockedByOther && may_skip_lock;
  cold_confirmed_ = row == ColdView::Row::kLive;
  if (cold_confirmed_ || unlocked_) return true;
  if (view_.host().IsKilled()) return InterruptedError();
  CB_TRY(CheckForWriteConflict(row, record));
  if (row == ColdView::Row::kHidden && view_.reads_latest() && !mode.keeps_unmatched_locks)
    CB_TRY(FetchHotAgain(record));
  cold_.state = State::kNeedsHead;
  return false;
}

// InnoDB notices a change since the snapshot when it locks the record that was changed. For a row
// that has been moved since, that is its deleted hot version. For a deleted cold row it is the
// tombstone, and InnoDB looks at deleted rows only in the primary index.
Status MergedReader::CheckForWriteConflict(ColdView::Row row, const Byte* record) {
  const bool hidden = row == ColdView::Row::kHidden && index_ == 0;
  if (!view_.mode().lock || view_.mode().skip_locked ||
      !(hidden || (row == ColdView::Row::kLive && view_.SnapshotMayShowHotVersion())) ||
      !view_.DetectsWriteConflicts()) {
    return {};
  }
  CB_ASSIGN(const bool promoted, host_.LockHotVersion(record, view_.mode().lock.value()));
  return hidden && !promoted ? view_.CheckDeletionIsOld(cold_primary_key_) : Status();
}

void MergedReader::RejectColdRow() {
  if (!std::exchange(unlocked_, false) && !view_.mode().keeps_unmatched_locks)
    view_.Unlock(cold_primary_key_);
}

void MergedReader::NotePromotion(const Byte* new_record) {
  if (!search_.ordered && !unique_lookup_)
    promoted_.insert(ComputePrimaryKey(mapping_, new_record, 0));
}

}  // namespace coldbase::table

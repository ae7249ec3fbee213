#include "table/tiered/cold_writer.h"

#include <algorithm>
#include <span>

namespace coldbase::table {

std::uint64_t NextAutoIncrement(const RowMapping& mapping, const Byte* record) {
  const std::optional<std::uint32_t> field = mapping.spec->auto_increment;
  if (!field) return 0;
  const Column& column = mapping.spec->column(*field);
  const format::Value value = mapping.fields[*field].Read(record);
  const std::uint64_t zero = column.is_signed ? 1ULL << (8 * column.record_bytes - 1) : 0;
  if (value.null || value.integer <= zero) return 0;
  return std::min(value.integer - zero, UINT64_MAX - 1) + 1;
}

ColdWriter::ColdWriter(ColdView& view, WriteHost& host)
    : view_(view), host_(host), mapping_(view.layout().mapping()) {}

Result<bool> ColdWriter::MayBeCold(std::uint32_t index, const Byte* record) {
  const ColdPart& part = view_.part();
  const std::uint32_t parts = mapping_.definition.indexes[index].unique_parts;
  if (part.summary->rows == 0 || parts == 0 || !ComputeKey(key_, mapping_, index, parts, record))
    return false;
  return part.MayHave(index, key_, parts, [&](std::size_t fewer) -> std::string_view {
    ComputeKey(other_key_, mapping_, index, fewer, record);
    return other_key_;
  });
}

Result<bool> ColdWriter::FindLive(std::uint32_t index, db::LockMode lock) {
  if (index == 0) {
    CB_ASSIGN(const auto row, view_.Check(key_, lock, true));
    if (row != ColdView::Row::kLive) return false;
  }
  if (!reader_) reader_ = view_.NewReader();
  found_ = mapping_.spec->default_record;
  const auto read = [&]() -> Result<bool> {
    CB_ASSIGN(const bool has_rows, view_.OpenReader(*reader_, index));
    if (!has_rows) return false;
    return reader_->Seek(Start::kFirstOf, key_, mapping_.definition.indexes[index].unique_parts,
                         found());
  };
  CB_ASSIGN(const bool stored, view_.Retrying(read));
  if (index == 0 && !stored) view_.Unlock(key_);
  if (index == 0 || !stored) return stored;
  CB_ASSIGN(const auto row, view_.Check(ComputePrimaryKey(mapping_, found(), 0), lock, true));
  return row == ColdView::Row::kLive;
}

Status ColdWriter::CheckUniqueKeys(const Byte* before, const Byte* after) {
  for (std::uint32_t index = 0; index < mapping_.indexes.size(); ++index) {
    CB_ASSIGN(const bool may_be_cold, MayBeCold(index, after));
    if (!may_be_cold) continue;
    if (before != nullptr) {
      ComputeKey(other_key_, mapping_, index, mapping_.definition.indexes[index].unique_parts,
                 before);
      if (other_key_ == key_) continue;
    }
    CB_ASSIGN(const bool taken, FindLive(index, db::LockMode::kShared));
    if (!taken) continue;
    duplicate_key_ = mapping_.indexes[index].key_number;
    return Fail(ErrorCode::kDuplicateKey, "duplicate key");
  }
  return {};
}

Result<bool> ColdWriter::HasHotDuplicate(std::uint32_t index, const Byte* record) {
  const std::uint32_t parts = mapping_.definition.indexes[index].unique_parts;
  if (parts == 0 || !ComputeKey(other_key_, mapping_, index, parts, record)) return false;
  return host_.LockHotKey(mapping_.indexes[index].key_number, record);
}

Status ColdWriter::CheckHotKeys(const Byte* after) {
  for (std::uint32_t index = 0; index < mapping_.indexes.size(); ++index) {
    CB_ASSIGN(const bool taken, HasHotDuplicate(index, after));
    if (!taken) continue;
    duplicate_key_ = mapping_.indexes[index].key_number;
    return Fail(ErrorCode::kDuplicateKey, "duplicate key");
  }
  return {};
}

// Fails if the first key that has a duplicate has a cold one. InnoDB finds a hot one itself.
Status ColdWriter::FindFirstDuplicate(const Byte* after) {
  for (const std::uint32_t index : mapping_.index_of_key) {
    CB_ASSIGN(const bool may_be_cold, MayBeCold(index, after));
    CB_ASSIGN(const bool is_cold,
              may_be_cold ? FindLive(index, db::LockMode::kExclusive) : Result<bool>(false));
    if (!is_cold) continue;
    const std::uint32_t key = mapping_.indexes[index].key_number;
    for (const std::uint32_t earlier : std::span(mapping_.index_of_key).first(key)) {
      CB_ASSIGN(const bool is_hot, HasHotDuplicate(earlier, after));
      if (is_hot) return {};
    }
    duplicate_key_ = key;
    return Fail(ErrorCode::kDuplicateKey, "duplicate key");
  }
  return {};
}

// A promoted row is the transaction's own, so its snapshot shows that version even if the statement
// then leaves the row as it is. The snapshot of a row that has been moved since may differ from
// that.
Status ColdWriter::PromoteDuplicates(const Byte* after) {
  for (std::uint32_t index = 0; index < mapping_.indexes.size(); ++index) {
    CB_ASSIGN(const bool may_be_cold, MayBeCold(index, after));
    if (!may_be_cold) continue;
    CB_ASSIGN(const bool taken, FindLive(index, db::LockMode::kExclusive));
    if (!taken) continue;
    // Only now does the statement hold off moves, so this cannot be asked sooner.
    if (view_.SnapshotMayShowHotVersion()) return FindFirstDuplicate(after);
    CB_TRY(Promote(found()));
  }
  return {};
}

// A transaction sees its own changes on top of its snapshot. The snapshot may have the row as a
// live cold one, although another transaction has promoted or deleted it since. The transaction
// would then see both versions, unless it has a tombstone of its own.
Status ColdWriter::HideFromOwnSnapshot(const Byte* record) {
  if (record == nullptr) return {};
  CB_ASSIGN(const bool may_be_cold, MayBeCold(0, record));
  return may_be_cold ? view_.WriteTombstone(key_) : Status();
}

Status ColdWriter::NoteHotChange(const Byte* before, const Byte* after) {
  if (view_.part().summary->rows == 0 || !view_.host().KeepsSnapshot()) return {};
  CB_TRY(HideFromOwnSnapshot(before));
  return HideFromOwnSnapshot(after);
}

// The opposite case: the snapshot has the row as a hot one, and it has been moved since. Only a
// change to the hot part under the same key hides that version. DeleteCold does the same.
Result<bool> ColdWriter::UpdateCold(const Byte* before, const Byte* after) {
  if (!before_encoder_) {
    after_encoder_ = view_.layout().NewEncoder(view_.host());
    before_encoder_ = view_.layout().NewEncoder(view_.host());
  }
  CB_ASSIGN(const db::IndexEntries old_row, before_encoder_->Encode(before, 0));
  CB_ASSIGN(const db::IndexEntries new_row, after_encoder_->Encode(after, 0));
  if (std::ranges::equal(old_row.front(), new_row.front())) return false;

  CB_TRY(CheckUniqueKeys(before, after));
  const std::string old_key = ComputePrimaryKey(mapping_, before, 0);
  const bool same_key = old_key == ComputePrimaryKey(mapping_, after, 0);
  if (!same_key && view_.SnapshotMayShowHotVersion()) {
    // The two versions may share a unique key, so the old one must come and go first. That cannot
    // be undone for UPDATE IGNORE, so a duplicate must be found before.
    CB_TRY(CheckHotKeys(after));
    CB_TRY(host_.InsertAndDeleteHot(before));
  }
  CB_TRY(host_.InsertHot(after));
  CB_TRY(view_.WriteTombstone(old_key));
  view_.tier().RaiseAutoIncrementFloor(NextAutoIncrement(mapping_, after));
  if (!same_key) CB_TRY(NoteHotChange(nullptr, after));
  return true;
}

Status ColdWriter::DeleteCold(const Byte* before) {
  if (view_.SnapshotMayShowHotVersion()) CB_TRY(host_.InsertAndDeleteHot(before));
  return view_.WriteTombstone(ComputePrimaryKey(mapping_, before, 0));
}

Status ColdWriter::Promote(const Byte* record) {
  CB_TRY(host_.InsertHot(record));
  return view_.WriteTombstone(ComputePrimaryKey(mapping_, record, 0));
}

}  // namespace coldbase::table

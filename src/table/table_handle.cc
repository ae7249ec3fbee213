#include "table/table_handle.h"

#include <algorithm>

#include "base/bytes.h"
#include "db/index/statistics.h"
#include "table/codec/record_bytes.h"

namespace coldbase::table {
namespace {

// A table with no PRIMARY KEY uses its stored key as a row's position. A hidden row id has a fixed
// size. The key of a mapped row varies in size, so the position starts with its length.
constexpr std::size_t kPositionLengthBytes = 2;
constexpr std::size_t kMaxPositionBytes = 4096;

}  // namespace

TableSize SizeOf(const db::Table& stored) {
  TableSize size{.data_bytes = db::StoredBytes(stored.indexes.front())};
  for (const db::Layers& layers : std::span(stored.indexes).subspan(1)) {
    size.index_bytes += db::StoredBytes(layers);
  }
  return size;
}

TableHandle::TableHandle(const TableLocation& location, std::shared_ptr<const Layout> layout,
                         Host& host)
    : location_(location),
      layout_(std::move(layout)),
      host_(host),
      new_row_encoder_(layout_->NewEncoder(host)),
      old_row_encoder_(layout_->NewEncoder(host)),
      reader_(*layout_, host, location_.ref),
      position_reader_(*layout_, host, location_.ref),
      search_(layout_->NewUnorderedSearch(host, reader_)),
      has_primary_key_(layout_->spec().primary_key() != kNoKey) {}

void TableHandle::OpenReaders(db::Transaction& transaction, const ReadMode& mode,
                              std::uint32_t index) {
  reader_.Open(transaction, mode, index);
  position_reader_.Open(transaction, mode, 0);
}

void TableHandle::CloseReaders() {
  reader_.Close();
  position_reader_.Close();
}

void TableHandle::SetWantedFields(const std::vector<bool>& wanted) {
  reader_.SetWantedFields(wanted);
  position_reader_.SetWantedFields(wanted);
}

Result<bool> TableHandle::Seek(Start start, KeyImage image, Byte* record) {
  if (search_) {
    if (start == Start::kFirstOf) return search_->FindEqual(image, record);
    return Fail(ErrorCode::kUnsupported, "reading this key in order is not supported");
  }
  layout_->EncodeSearchKey(key_, host_, reader_.index(), image);
  return reader_.Seek(start, key_, image.parts, record);
}

Result<bool> TableHandle::NextWithKey(const Byte* image, std::size_t image_bytes, Byte* record) {
  if (search_) return search_->Next(record);
  const std::vector<IndexPart>& parts = layout_->mapping().indexes[reader_.index()].parts;
  std::size_t count = 0;
  for (std::size_t bytes = 0; bytes < image_bytes && count < parts.size(); ++count) {
    const std::optional<KeyPartCodec>& codec = parts[count].codec;
    if (codec) bytes += codec->image_bytes();
  }
  layout_->EncodeSearchKey(key_, host_, reader_.index(), {image, count});
  return reader_.NextWithin(key_, record);
}

void TableHandle::SetNextScanRange(const KeyRange& range) {
  if (!layout_->definition().base || search_) return;
  reader_.SetBounds(layout_->EncodeBound(host_, reader_.index(), range.low),
                    layout_->EncodeBound(host_, reader_.index(), range.high));
}

std::size_t TableHandle::PositionBytesWithoutPrimaryKey() const {
  const std::uint64_t key_bytes = layout_->MaxImplicitKeyBytes();
  if (layout_->capabilities().hidden_key) return key_bytes;
  return std::min<std::uint64_t>(kPositionLengthBytes + key_bytes, kMaxPositionBytes);
}

Status TableHandle::WritePositionWithoutPrimaryKey(const Byte* record, std::span<Byte> position) {
  std::ranges::fill(position, 0);
  CB_ASSIGN(const std::string key, old_row_encoder_->EncodePrimaryKey(record, row_id_));
  if (!layout_->capabilities().hidden_key) {
    if (kPositionLengthBytes + key.size() > position.size()) {
      return Fail(ErrorCode::kUnsupported,
                  "a row key this long is not supported in this statement; declare a PRIMARY KEY");
    }
    StoreLittle(position.data(), key.size(), kPositionLengthBytes);
    position = position.subspan(kPositionLengthBytes);
  }
  std::ranges::copy(key, position.begin());
  return {};
}

void TableHandle::EncodePosition(std::string& key, const Byte* position) const {
  if (has_primary_key_) {
    layout_->EncodeSearchKey(key, host_, 0, {position, primary_key_parts()});
  } else if (layout_->capabilities().hidden_key) {
    key = ViewOf(position, sizeof row_id_);
  } else {
    key = ViewOf(position + kPositionLengthBytes, LoadLittle(position, kPositionLengthBytes));
  }
}

Result<bool> TableHandle::ReadAtPosition(const Byte* position, Byte* record) {
  EncodePosition(key_, position);
  return position_reader_.Seek(Start::kFirstOf, key_, primary_key_parts(), record);
}

int TableHandle::ComparePositions(const Byte* left, const Byte* right) {
  EncodePosition(key_, left);
  EncodePosition(other_key_, right);
  return key_.compare(other_key_);
}

Status TableHandle::Write(db::Transaction& transaction, const RowChange& change) {
  CB_TRY(layout_->Write(location_, transaction, change));
  reader_.NoteOwnChange();
  return {};
}

Status TableHandle::Insert(db::Transaction& transaction, const Byte* record,
                           std::uint64_t next_auto_increment, bool may_defer_checks) {
  std::uint64_t row_id = 0;
  if (layout_->capabilities().hidden_key) {
    CB_ASSIGN(row_id, location_.database->row_ids().Take());
  }
  CB_ASSIGN(const db::IndexEntries row, new_row_encoder_->Encode(record, row_id));
  return Write(transaction, {.after = row,
                             .next_auto_increment = next_auto_increment,
                             .may_defer_checks = may_defer_checks});
}

Result<RowChange> TableHandle::EncodeUpdate(const Byte* before, const Byte* after) {
  RowChange change{.written_at = written_at_};
  CB_ASSIGN(change.before, old_row_encoder_->Encode(before, row_id_));
  CB_ASSIGN(change.after, new_row_encoder_->Encode(after, row_id_));
  if (std::ranges::equal(change.before.front(), change.after.front())) change.after = {};
  return change;
}

Result<bool> TableHandle::IsSameRow(const Byte* before, const Byte* after) {
  CB_ASSIGN(const RowChange change, EncodeUpdate(before, after));
  return change.after.empty();
}

Result<bool> TableHandle::Update(db::Transaction& transaction, const Byte* before,
                                 const Byte* after, std::uint64_t next_auto_increment) {
  CB_ASSIGN(RowChange change, EncodeUpdate(before, after));
  if (change.after.empty()) return false;
  change.next_auto_increment = next_auto_increment;
  CB_TRY(Write(transaction, change));
  return true;
}

Status TableHandle::Delete(db::Transaction& transaction, const Byte* record) {
  CB_ASSIGN(const db::IndexEntries row, old_row_encoder_->Encode(record, row_id_));
  return Write(transaction, {.before = row, .written_at = written_at_});
}

std::uint32_t TableHandle::DuplicateKey(const db::Transaction& transaction) const {
  return layout_->mapping().indexes[transaction.duplicate().index].key_number;
}

Status TableHandle::ReadDuplicate(db::Transaction& transaction, Byte* record) {
  const std::string key = transaction.duplicate().primary_key;
  position_reader_.Open(transaction, {.view = db::View::kNewest, .whole_rows = true}, 0);
  const Result<bool> found =
      position_reader_.Seek(Start::kFirstOf, key, primary_key_parts(), record);
  position_reader_.Close();
  CB_TRY(found);
  return {};
}

}  // namespace coldbase::table

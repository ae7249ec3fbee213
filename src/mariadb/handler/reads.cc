// Scans, index reads and reads by position.
#include <algorithm>

#include "mariadb/handler/handler.h"
#include "mariadb/table/key_search.h"
#include "mariadb/workarounds/handler_calls.h"

namespace coldbase::mariadb {
namespace {

using table::Start;

std::span<const my_bitmap_map> WordsOf(const MY_BITMAP& bitmap) {
  return {bitmap.bitmap, no_words_in_map(&bitmap)};
}

// This runs for every row, and the bitmap nearly always has one word. That case avoids the cost of
// a call to memcmp.
bool SameWords(std::span<const my_bitmap_map> left, std::span<const my_bitmap_map> right) {
  if (left.size() != right.size()) return false;
  return left.size() == 1 ? left[0] == right[0] : std::ranges::equal(left, right);
}

}  // namespace

template <typename Work>
int Handler::Read(table::RowReader& reader, int none, Work&& work) {
  const Result<bool> found = session_->Try([&]() -> Result<bool> {
    UpdateWantedFieldsIfChanged();
    return work();
  });
  if (!found) [[unlikely]]
    return ToHandlerError(engine_, ha_thd(), found.error());
  if (IsKilled(*table->in_use)) [[unlikely]]
    return HA_ERR_ABORTED_BY_USER;
  handle_->NoteRowRead(reader);
  if (!*found) return none;
  if (reader.has_pushdown()) pushdown_->Announce(reader.scanning());
  return 0;
}

void Handler::UpdateWantedFieldsIfChanged() {
  if (!SameWords(WordsOf(*table->read_set), last_read_set_)) [[unlikely]]
    UpdateWantedFields();
}

void Handler::UpdateWantedFields() {
  std::vector<bool> wanted(table_share->fields);
  for (uint field = 0; field < wanted.size(); ++field)
    wanted[field] = bitmap_is_set(table->read_set, field);
  handle_->SetWantedFields(wanted);
  const auto words = WordsOf(*table->read_set);
  last_read_set_.assign(words.begin(), words.end());
}

int Handler::rnd_init(bool /*scan*/) {
  merge_sorts_partitions_ = false;
  if (const int error = CheckBeforeCopy(); error != 0) return error;
  return OpenReaders(0);
}

int Handler::index_init(uint key, bool sorted) {
  active_index = key;
  merge_sorts_partitions_ = binding_.is_partition() && sorted;
  return OpenReaders(IndexOf(key));
}

int Handler::OpenReaders(std::uint32_t index) {
  return Run([&](Session& session) {
    session_ = &session;
    handle_->OpenReaders(TransactionOf(session), mode_, index);
    return session.PrefetchPartitions(index);
  });
}

void Handler::PushDown() {
  if (mode_.lock || cloned_ || !layout().capabilities().immutable_blocks) return;
  const table::RowMapping& mapping = layout().mapping();
  const std::uint32_t index = IndexOf(active_index);
  const auto [planned, first_scan] = pushdowns_.try_emplace(index);
  if (first_scan) {
    planned->second = Pushdown::For({*table, mapping, mapping.indexes[index].column_of_field},
                                    merge_sorts_partitions_, engine_.savings);
  }
  if (!planned->second) return;
  pushdown_ = planned->second.get();
  handle_->reader().PushDown(
      &pushdown_->scan(),
      layout().EncodeBound(handle_->host(), index,
                           RangeOf(*table, active_index, nullptr, range_end_).high));
}

void Handler::ForgetPushdowns() {
  if (handle_) handle_->reader().PushDown(nullptr, {});
  pushdowns_.clear();
}

int Handler::index_end() {
  active_index = MAX_KEY;
  range_batch_.reset();
  handle_->CloseReaders();
  return 0;
}

int Handler::rnd_next(uchar* record) {
  table::RowReader& reader = handle_->reader();
  const int error = Read(reader, HA_ERR_END_OF_FILE, [&] {
    if (reader.unpositioned()) [[unlikely]]
      PushDown();
    return reader.Next(record);
  });
  // When an ALTER has copied a whole table, the server calls extra(HA_EXTRA_PREPARE_FOR_RENAME),
  // which checks that the copy lost nothing. There is no such call for a single partition, so the
  // end of the scan is the last chance to make that check.
  if (error == HA_ERR_END_OF_FILE && copy_check_ &&
      ha_thd()->lex->alter_info.partition_flags != 0) {
    if (const int lossy = CheckAfterCopy(); lossy != 0) return lossy;
  }
  return error;
}

int Handler::index_prev(uchar* record) {
  table::RowReader& reader = handle_->reader();
  return Read(reader, HA_ERR_END_OF_FILE, [&] { return reader.Prev(record); });
}

int Handler::index_first(uchar* record) {
  table::RowReader& reader = handle_->reader();
  return Read(reader, HA_ERR_END_OF_FILE, [&] {
    PushDown();
    return reader.Seek(Start::kAtOrAfter, "", 0, record);
  });
}

int Handler::index_last(uchar* record) {
  table::RowReader& reader = handle_->reader();
  return Read(reader, HA_ERR_END_OF_FILE, [&] {
    return FindLastRowOfTable(!layout().capabilities().immutable_blocks,
                              [&] { return reader.Seek(Start::kAtOrBefore, "", 0, record); });
  });
}

int Handler::index_read_map(uchar* record, const uchar* key, key_part_map parts,
                            ha_rkey_function find) {
  table::RowReader& reader = handle_->reader();
  return Read(reader, HA_ERR_KEY_NOT_FOUND, [&]() -> Result<bool> {
    CB_ASSIGN(const Start start, StartFor(find));
    PushDown();
    return handle_->Seek(start, ImageOf(*table, active_index, key, parts), record);
  });
}

int Handler::index_read_last_map(uchar* record, const uchar* key, key_part_map parts) {
  return index_read_map(record, key, parts, HA_READ_PREFIX_LAST);
}

int Handler::index_next_same(uchar* record, const uchar* key, uint key_bytes) {
  return Read(handle_->reader(), HA_ERR_END_OF_FILE,
              [&] { return handle_->NextWithKey(key, key_bytes, record); });
}

// The server's own range read seeks to one end and stops at the other, which needs ordered keys. If
// a mapped table's row keys are not in SQL order, the engine finds the range's rows itself.
int Handler::read_range_first(const key_range* low, const key_range* high, bool equal,
                              bool sorted) {
  if (!unordered() || equal) {
    if (const int error = prepare_range_scan(low, high); error != 0) return error;
    range_end_ = high;
    const int error = handler::read_range_first(low, high, equal, sorted);
    range_end_ = nullptr;
    return error;
  }
  eq_range = false;
  increment_statistics(&SSV::ha_read_key_count);
  return FinishRangeRead(Read(handle_->reader(), HA_ERR_END_OF_FILE, [&] {
    return handle_->unordered_search()->FindInRange(RangeOf(*table, active_index, low, high),
                                                    table->record[0]);
  }));
}

int Handler::read_range_next() {
  if (!unordered() || eq_range) return handler::read_range_next();
  increment_statistics(&SSV::ha_read_next_count);
  return FinishRangeRead(Read(handle_->reader(), HA_ERR_END_OF_FILE,
                              [&] { return handle_->unordered_search()->Next(table->record[0]); }));
}

// Does what the server's ha_index_next does after a read, since that has been bypassed.
int Handler::FinishRangeRead(int error) {
  if (error == 0 && table->vfield != nullptr)
    table->update_virtual_fields(this, VCOL_UPDATE_FOR_READ);
  table->status = error == 0 ? 0 : STATUS_NOT_FOUND;
  return error;
}

int Handler::prepare_range_scan(const key_range* low, const key_range* high) {
  if (layout().capabilities().immutable_blocks) return 0;
  return Run([&](Session& /*session*/) {
    handle_->SetNextScanRange(RangeOf(*table, active_index, low, high));
    return Status();
  });
}

int Handler::prepare_index_key_scan_map(const uchar* key, key_part_map parts) {
  const key_range low{key, 0, parts, HA_READ_KEY_EXACT};
  const key_range high{key, 0, parts, HA_READ_AFTER_KEY};
  return prepare_range_scan(&low, &high);
}

int Handler::rnd_pos(uchar* record, uchar* position) {
  return Read(handle_->position_reader(), HA_ERR_KEY_NOT_FOUND,
              [&] { return handle_->ReadAtPosition(position, record); });
}

// If this fails, CHECKSUM TABLE shows NULL and gives no reason, so the engine raises the error.
int Handler::calculate_checksum() {
  const int error = handler::calculate_checksum();
  if (error == kOwnError) print_error(error, 0);
  return error;
}

}  // namespace coldbase::mariadb

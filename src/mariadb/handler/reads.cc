// Scans, index reads and reads by position.
#include <bit>

#include "base/bytes.h"
#include "mariadb/handler/handler.h"
#include "mariadb/killed.h"

namespace coldbase::mariadb {
namespace {

Result<Start> StartFor(ha_rkey_function find) {
  switch (find) {
    case HA_READ_KEY_EXACT:
    case HA_READ_PREFIX:
      return Start::kFirstOf;
    case HA_READ_PREFIX_LAST:
      return Start::kLastOf;
    case HA_READ_KEY_OR_NEXT:
      return Start::kAtOrAfter;
    case HA_READ_AFTER_KEY:
      return Start::kAfter;
    case HA_READ_KEY_OR_PREV:
    case HA_READ_PREFIX_LAST_OR_PREV:
      return Start::kAtOrBefore;
    case HA_READ_BEFORE_KEY:
      return Start::kBefore;
    default:
      return Fail(ErrorCode::kUnsupported, "spatial searches are not supported");
  }
}

}  // namespace

template <typename Work>
int Handler::Read(RowReader& reader, int none, Work&& work) {
  const Result<bool> found = session_->Try(work);
  if (!found) [[unlikely]]
    return ToHandlerError(ha_thd(), found.error());
  // The server forgets a kill when a statement succeeds in spite of it, and a stored program then
  // runs on. A lookup such as that for MIN() has no check of its own, so the engine must make one.
  if (IsKilled(*table->in_use)) [[unlikely]]
    return HA_ERR_ABORTED_BY_USER;
  row_id_ = reader.row_id();
  written_at_ = reader.written_at();
  return *found ? 0 : none;
}

int Handler::rnd_init(bool /*scan*/) {
  merged_ = false;
  if (const int error = BeginCellCopy(); error != 0) return error;
  return OpenReaders(0);
}

int Handler::index_init(uint key, bool sorted) {
  active_index = key;
  merged_ = partition_ && sorted;
  return OpenReaders(opened_->layout->index_of_key[key]);
}

int Handler::OpenReaders(std::uint32_t index) {
  return Run([&](Session& session) {
    session_ = &session;
    opened_->reader.Open(TransactionOf(session), access_, index);
    opened_->fetcher.Open(TransactionOf(session), access_, 0);
    return session.PrefetchPartitions(index);
  });
}

void Handler::PushDown() {
  const TableLayout& layout = *opened_->layout;
  if (access_.lock || cloned_ || layout.design() != nullptr) return;
  const std::uint32_t index = active_index == MAX_KEY ? 0 : layout.index_of_key[active_index];
  const auto [planned, fresh] = pushdowns_.try_emplace(index);
  if (fresh)
    planned->second =
        Pushdown::For({*table, layout, layout.indexes[index].column_of_field}, merged_);

  if (planned->second)
    opened_->reader.PushDown(planned->second.get(), BoundOf(active_index, range_end_));
}

void Handler::ForgetPushdowns() {
  if (opened_) opened_->reader.PushDown(nullptr, {});
  pushdowns_.clear();
}

int Handler::index_end() {
  active_index = MAX_KEY;
  opened_->reader.Close();
  opened_->fetcher.Close();
  return 0;
}

int Handler::rnd_next(uchar* record) {
  RowReader& reader = opened_->reader;
  const int error = Read(reader, HA_ERR_END_OF_FILE, [&] {
    if (reader.unplaced()) [[unlikely]]
      PushDown();
    return reader.Next(record);
  });
  // When it copies single partitions, the server does not announce their replacement.
  if (error == HA_ERR_END_OF_FILE && copied_cells_ &&
      ha_thd()->lex->alter_info.partition_flags != 0) {
    if (const int lossy = FinishCellCopy(); lossy != 0) return lossy;
  }
  return error;
}

int Handler::index_prev(uchar* record) {
  RowReader& reader = opened_->reader;
  return Read(reader, HA_ERR_END_OF_FILE, [&] { return reader.Prev(record); });
}

int Handler::index_first(uchar* record) {
  RowReader& reader = opened_->reader;
  return Read(reader, HA_ERR_END_OF_FILE, [&] {
    PushDown();
    return reader.Seek(Start::kAtOrAfter, "", 0, record);
  });
}

int Handler::index_last(uchar* record) {
  RowReader& reader = opened_->reader;
  return Read(reader, HA_ERR_END_OF_FILE, [&]() -> Result<bool> {
    CB_ASSIGN(const bool found, reader.Seek(Start::kAtOrBefore, "", 0, record));
    if (found || opened_->layout->design() == nullptr) return found;
    // The search may have been confined to a range. The server would take no row for an empty
    // table, and skip its other ranges.
    return reader.Seek(Start::kAtOrBefore, "", 0, record);
  });
}

int Handler::index_read_map(uchar* record, const uchar* key, key_part_map parts,
                            ha_rkey_function find) {
  RowReader& reader = opened_->reader;
  return Read(reader, HA_ERR_KEY_NOT_FOUND, [&]() -> Result<bool> {
    CB_ASSIGN(const Start start, StartFor(find));
    const TableLayout& layout = *opened_->layout;
    const std::size_t count = key == nullptr ? 0 : PartCount(active_index, parts);
    if (opened_->search) {
      if (start == Start::kFirstOf) return opened_->search->Equal({key, count}, record);
      return Fail(ErrorCode::kUnsupported, "reading this key in order is not supported");
    }
    EncodeSearchKey(key_, *table, layout, layout.index_of_key[active_index], key, count);
    PushDown();
    return reader.Seek(start, key_, count, record);
  });
}

int Handler::index_read_last_map(uchar* record, const uchar* key, key_part_map parts) {
  return index_read_map(record, key, parts, HA_READ_PREFIX_LAST);
}

int Handler::index_next_same(uchar* record, const uchar* key, uint key_bytes) {
  RowReader& reader = opened_->reader;
  return Read(reader, HA_ERR_END_OF_FILE, [&] {
    if (opened_->search) return opened_->search->Next(record);
    const TableLayout& layout = *opened_->layout;
    const std::uint32_t index = layout.index_of_key[active_index];
    std::size_t count = 0;
    for (uint bytes = 0; bytes < key_bytes && count < layout.indexes[index].parts.size(); ++count) {
      bytes += layout.indexes[index].parts[count].image_bytes;
    }
    EncodeSearchKey(key_, *table, layout, index, key, count);
    return reader.NextWithin(key_, record);
  });
}

int Handler::read_range_first(const key_range* low, const key_range* high, bool equal,
                              bool sorted) {
  if (!opened_->search || equal) {
    if (const int error = prepare_range_scan(low, high); error != 0) return error;
    range_end_ = high;
    const int error = handler::read_range_first(low, high, equal, sorted);
    range_end_ = nullptr;
    return error;
  }
  eq_range = false;
  increment_statistics(&SSV::ha_read_key_count);
  return FoundInRange(Read(opened_->reader, HA_ERR_END_OF_FILE,
                           [&] { return opened_->search->Range(low, high, table->record[0]); }));
}

int Handler::read_range_next() {
  if (!opened_->search || eq_range) return handler::read_range_next();
  increment_statistics(&SSV::ha_read_next_count);
  return FoundInRange(Read(opened_->reader, HA_ERR_END_OF_FILE,
                           [&] { return opened_->search->Next(table->record[0]); }));
}

// What the server does around the reads that it makes itself.
int Handler::FoundInRange(int error) {
  if (error == 0 && table->vfield != nullptr)
    table->update_virtual_fields(this, VCOL_UPDATE_FOR_READ);
  table->status = error == 0 ? 0 : STATUS_NOT_FOUND;
  return error;
}

int Handler::prepare_range_scan(const key_range* low, const key_range* high) {
  if (opened_->layout->design() == nullptr || unordered()) return 0;
  return Run([&](Session& /*session*/) {
    opened_->reader.SetBounds(BoundOf(active_index, low), BoundOf(active_index, high));
    return Status();
  });
}

int Handler::prepare_index_key_scan_map(const uchar* key, key_part_map parts) {
  const key_range low{key, 0, parts, HA_READ_KEY_EXACT};
  const key_range high{key, 0, parts, HA_READ_AFTER_KEY};
  return prepare_range_scan(&low, &high);
}

std::string Handler::BoundOf(uint key, const key_range* end) const {
  std::string bound;
  if (end == nullptr) return bound;
  const TableLayout& layout = *opened_->layout;
  EncodeSearchKey(bound, *table, layout, layout.index_of_key[key], end->key,
                  PartCount(key, end->keypart_map));
  return end->flag == HA_READ_AFTER_KEY ? PrefixEnd(bound) : bound;
}

// HA_WHOLE_KEY has every bit set, and means the declared parts.
std::size_t Handler::PartCount(uint key, key_part_map parts) const {
  return parts == HA_WHOLE_KEY ? table->key_info[key].user_defined_key_parts
                               : std::countr_one(parts);
}

int Handler::rnd_pos(uchar* record, uchar* position) {
  RowReader& fetcher = opened_->fetcher;
  return Read(fetcher, HA_ERR_KEY_NOT_FOUND, [&] {
    EncodePosition(key_, position);
    return fetcher.Seek(Start::kFirstOf, key_, opened_->layout->indexes.front().parts.size(),
                        record);
  });
}

// The server answers a failure with a bare NULL.
int Handler::calculate_checksum() {
  const int error = handler::calculate_checksum();
  if (error == kOwnError) print_error(error, 0);
  return error;
}

}  // namespace coldbase::mariadb

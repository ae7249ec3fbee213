// What the optimizer and SHOW TABLE STATUS ask.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "db/index/statistics.h"
#include "mariadb/handler/handler.h"

namespace coldbase::mariadb {
namespace {

// Nothing counts a CELLS table's keys, and others may have filled it. These guesses favour an
// index, since a scan that was not needed costs far more than a range that was too wide.
constexpr ha_rows kLeastCellRows = 10'000;
constexpr ha_rows kCellRowsPerValue = 10;

ha_rows GuessRange(ha_rows rows, const key_range* low, const key_range* high) {
  if (low == nullptr || high == nullptr) return rows / 10;
  const bool equal =
      low->length == high->length && std::memcmp(low->key, high->key, low->length) == 0;
  const int parts = std::popcount(low->keypart_map | high->keypart_map);
  return equal || parts > 1 ? std::max<ha_rows>(kCellRowsPerValue * 4 / (parts + 1), 2) : rows / 50;
}

}  // namespace

int Handler::info(uint what) {
  if ((what & HA_STATUS_ERRKEY) != 0) {
    if (const Session* session = Session::Find(ha_thd())) errkey = session->duplicate_key();
  }
  if ((what & (HA_STATUS_VARIABLE | HA_STATUS_CONST | HA_STATUS_TIME | HA_STATUS_AUTO)) == 0)
    return 0;
  Status status = Guarded([&]() -> Status {
    CB_ASSIGN(const auto stored, Stored());
    if ((what & HA_STATUS_VARIABLE) != 0) UpdateSizes(*stored, (what & HA_STATUS_TIME) != 0);
    const std::uint64_t known = rows_at_key_statistics_;
    if (stored->rows > known + known / 8 || stored->rows < known - known / 8 ||
        (what & HA_STATUS_CONST) != 0) {
      UpdateKeyStatistics(*stored);
    }
    stats.create_time = static_cast<time_t>(stored->created_ms / 1000);
    stats.update_time = static_cast<time_t>(stored->updated_ms / 1000);
    if ((what & HA_STATUS_AUTO) != 0 && table->found_next_number_field != nullptr) {
      CB_ASSIGN(stats.auto_increment_value, OfferAutoIncrement(*stored));
    }
    return {};
  });
  return status ? 0 : Run([&](Session& /*session*/) { return status; });
}

void Handler::UpdateSizes(const db::Table& stored, bool for_display) {
  Session* session = Session::Find(ha_thd());
  const std::int64_t own = session == nullptr ? 0 : TransactionOf(*session).AddedRows(stored.id);
  // The optimizer would take zero for certain, and an older snapshot may still have rows.
  stats.records =
      std::max<std::int64_t>(static_cast<std::int64_t>(stored.rows) + own, for_display ? 0 : 1);
  if (stored.design() != nullptr && !for_display)
    stats.records = std::max(stats.records, kLeastCellRows);
  stats.deleted = 0;
  stats.data_file_length = db::StoredBytes(stored.indexes.front());
  stats.index_file_length = 0;
  for (std::size_t index = 1; index < stored.indexes.size(); ++index) {
    stats.index_file_length += db::StoredBytes(stored.indexes[index]);
  }
  stats.mean_rec_length = stored.rows == 0 ? 0 : stats.data_file_length / stored.rows;
}

void Handler::UpdateKeyStatistics(const db::Table& stored) {
  rows_at_key_statistics_ = stored.rows;
  for (uint key = 0; key < table_share->keys; ++key) {
    const std::uint32_t index = opened_->layout->index_of_key[key];
    const KEY& info = table->key_info[key];
    std::vector<double> per_key;
    if (stored.design() == nullptr)
      per_key = db::EntriesPerKey(*stored.SchemaOf(index), stored.indexes[index]);
    for (uint parts = 1; stored.design() != nullptr && parts <= info.ext_key_parts; ++parts) {
      const bool unique = (info.flags & HA_NOSAME) != 0 && parts >= info.user_defined_key_parts;
      per_key.push_back(unique ? 1 : static_cast<double>(kCellRowsPerValue) / parts);
    }
    for (std::size_t part = 0; part < std::min<std::size_t>(info.ext_key_parts, per_key.size());
         ++part) {
      info.rec_per_key[part] = std::max(std::lround(per_key[part]), 1L);
    }
  }
}

void Handler::update_create_info(HA_CREATE_INFO* create_info) {
  if ((create_info->used_fields & HA_CREATE_USED_AUTO) == 0 && info(HA_STATUS_AUTO) == 0) {
    create_info->auto_increment_value = stats.auto_increment_value;
  }
}

ha_rows Handler::records_in_range(uint key, const key_range* low, const key_range* high,
                                  page_range* /*pages*/) {
  if (opened_->layout->design() != nullptr)
    return std::max<ha_rows>(GuessRange(stats.records, low, high), 1);
  // After a failure the read fails too, and that one is reported.
  ha_rows rows = stats.records;
  Run([&](Session& session) -> Status {
    const std::uint32_t index = opened_->layout->index_of_key[key];
    CB_TRY(session.PrefetchPartitions(index));
    CB_ASSIGN(rows, TransactionOf(session).Estimate(opened_->ref, index, BoundOf(key, low),
                                                    BoundOf(key, high)));
    return {};
  });
  return std::max<ha_rows>(rows, 1);  // Zero would be taken for certain.
}

// Sorting sizes its buffer by this, and an older snapshot may have any number of rows.
ha_rows Handler::estimate_rows_upper_bound() { return 2 * stats.records + 1024; }

}  // namespace coldbase::mariadb

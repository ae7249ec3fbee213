// What the optimizer and SHOW TABLE STATUS ask.
#include <algorithm>
#include <cmath>

#include "base/bytes.h"
#include "db/index/statistics.h"
#include "engine/engine.h"
#include "engine/handler/handler.h"

namespace coldbase::engine {
namespace {

// The optimizer counts in page reads. This many rows of a scan cost as much as one lookup.
constexpr double kRowsPerRead = 100;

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
      stats.auto_increment_value = TheDatabase().counters().Peek(*stored);
    }
    return {};
  });
  return status ? 0 : Run([&](Session& /*session*/) { return status; });
}

void Handler::UpdateSizes(const db::Table& stored, bool for_display) {
  Session* session = Session::Find(ha_thd());
  const std::int64_t own = session == nullptr ? 0 : session->transaction().AddedRows(stored.id);
  // The optimizer would take zero for certain, and an older snapshot may still have rows.
  stats.records =
      std::max<std::int64_t>(static_cast<std::int64_t>(stored.rows) + own, for_display ? 0 : 1);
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
    const auto per_key = db::EntriesPerKey(*stored.SchemaOf(index), stored.indexes[index]);
    const KEY& info = table->key_info[key];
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
  // After a failure the read fails too, and that one is reported.
  ha_rows rows = stats.records;
  Run([&](Session& session) -> Status {
    const TableLayout& layout = *opened_->layout;
    const std::uint32_t index = layout.index_of_key[key];
    const auto bound = [&](std::string& out, const key_range* range) {
      out.clear();
      if (range == nullptr) return;
      EncodeSearchKey(out, layout, index, range->key, PartCount(key, range->keypart_map));
      if (range->flag == HA_READ_AFTER_KEY) out = PrefixEnd(out);
    };
    CB_TRY(session.PrefetchPartitions(index));
    bound(key_, low);
    bound(other_key_, high);
    CB_ASSIGN(rows, session.transaction().Estimate(opened_->ref, index, key_, other_key_));
    return {};
  });
  return std::max<ha_rows>(rows, 1);  // Zero would be taken for certain.
}

// Sorting sizes its buffer by this, and an older snapshot may have any number of rows.
ha_rows Handler::estimate_rows_upper_bound() { return 2 * stats.records + 1024; }

double Handler::scan_time() { return static_cast<double>(stats.records) / kRowsPerRead + 1; }

double Handler::read_time(uint key, uint ranges, ha_rows rows) {
  if (key != table_share->primary_key) return handler::read_time(key, ranges, rows);
  return ranges + static_cast<double>(rows) / kRowsPerRead;
}

}  // namespace coldbase::engine

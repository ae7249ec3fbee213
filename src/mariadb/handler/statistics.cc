// What the optimizer and SHOW TABLE STATUS ask.
#include <algorithm>
#include <cmath>

#include "mariadb/handler/handler.h"
#include "mariadb/table/key_search.h"

namespace coldbase::mariadb {

int Handler::info(uint what) {
  if ((what & HA_STATUS_ERRKEY) != 0) {
    if (const Session* session = FindSession()) errkey = session->duplicate_key();
  }
  if ((what & (HA_STATUS_VARIABLE | HA_STATUS_CONST | HA_STATUS_TIME | HA_STATUS_AUTO)) == 0)
    return 0;
  Status status = CatchExceptions([&]() -> Status {
    CB_ASSIGN(const auto stored, location().Resolve());
    // SHOW and information_schema ask with HA_STATUS_TIME, and get the true count, unlike the
    // optimizer. PARTITION BY SYSTEM_TIME LIMIT asks with HA_STATUS_OPEN. It looks for the first
    // empty partition, so it needs the true count too.
    if ((what & HA_STATUS_VARIABLE) != 0)
      UpdateSizes(*stored, (what & (HA_STATUS_TIME | HA_STATUS_OPEN)) != 0);
    const std::uint64_t known = rows_at_key_statistics_;
    if (stored->rows > known + known / 8 || stored->rows < known - known / 8 ||
        (what & HA_STATUS_CONST) != 0) {
      UpdateKeyStatistics(*stored);
    }
    stats.create_time = static_cast<time_t>(stored->created_ms / 1000);
    stats.update_time = static_cast<time_t>(stored->updated_ms / 1000);
    if ((what & HA_STATUS_AUTO) != 0 && table->found_next_number_field != nullptr) {
      CB_ASSIGN(stats.auto_increment_value, AutoIncrementToReport(*stored));
    }
    return {};
  });
  return status ? 0 : Run([&](Session& /*session*/) { return status; });
}

void Handler::UpdateSizes(const db::Table& stored, bool for_display) {
  Session* session = FindSession();
  const std::int64_t own = session == nullptr ? 0 : TransactionOf(*session).AddedRows(stored.id);
  const std::int64_t least =
      for_display ? 0 : static_cast<std::int64_t>(layout().MinEstimatedRows());
  stats.records = std::max(static_cast<std::int64_t>(stored.rows) + own, least);
  stats.deleted = 0;
  const table::TableSize size = table::SizeOf(stored);
  stats.data_file_length = size.data_bytes;
  stats.index_file_length = size.index_bytes;
  stats.mean_rec_length = stored.rows == 0 ? 0 : stats.data_file_length / stored.rows;
}

void Handler::UpdateKeyStatistics(const db::Table& stored) {
  rows_at_key_statistics_ = stored.rows;
  for (uint key = 0; key < table_share->keys; ++key) {
    const KEY& info = table->key_info[key];
    const std::vector<double> per_key = layout().EstimateRowsPerKey(stored, IndexOf(key));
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
  // This call cannot report an error. If the store fails now, the read that follows fails too.
  ha_rows rows = stats.records;
  Run([&](Session& session) -> Status {
    const std::uint32_t index = IndexOf(key);
    CB_TRY(session.PrefetchPartitions(index));
    CB_ASSIGN(rows,
              layout().EstimateRowsInRange(location(), TransactionOf(session), handle_->host(),
                                           index, RangeOf(*table, key, low, high), stats.records));
    return {};
  });
  // The optimizer takes an estimate of zero as proof that the range is empty.
  return std::max<ha_rows>(rows, 1);
}

// A sort sizes its buffer by this. It is generous because an older snapshot may have more rows.
ha_rows Handler::estimate_rows_upper_bound() { return 2 * stats.records + 1024; }

}  // namespace coldbase::mariadb

// What the optimizer asks about a tiered table, none of which uses the store, and CHECK TABLE.
#include <algorithm>
#include <cmath>

#include "mariadb/table/key_search.h"
#include "mariadb/tiered/tiered_handler.h"
#include "table/tiered/generation_builder.h"

namespace coldbase::mariadb {

int TieredHandler::info(uint what) {
  // InnoDB may be asked only about a duplicate that it has found itself.
  const bool knows_duplicate = (what & HA_STATUS_ERRKEY) != 0 && duplicate_key_ != MAX_KEY;
  const int error = ForwardingHandler::info(knows_duplicate ? what & ~HA_STATUS_ERRKEY : what);
  if (knows_duplicate) errkey = duplicate_key_;
  if (error != 0 || !parts_) return error;
  const table::ColdPart& cold = parts_->view.part();
  ha_rows cold_rows = cold.generation.rows;
  if (table->part_info != nullptr) {
    const MY_BITMAP& read = table->part_info->read_partitions;
    cold_rows = (cold_rows * bitmap_bits_set(&read) + read.n_bits - 1) / read.n_bits;
  }
  stats.records += cold_rows;
  set_extra_rows(cold_rows);
  if (table->found_next_number_field != nullptr) {
    stats.auto_increment_value =
        std::max<ulonglong>(stats.auto_increment_value, tier()->auto_increment_floor());
  }

  if (std::exchange(revision_of_key_statistics_, tier()->revision()) == tier()->revision() &&
      (what & HA_STATUS_CONST) == 0) {
    return 0;
  }
  for (uint key = 0; key < table_share->keys && cold.summary->rows > 0; ++key) {
    const KEY& index = table->key_info[key];
    const auto& per_key = cold.summary->indexes[IndexOf(key)].rows_per_key;
    for (std::size_t part = 0; part < std::min<std::size_t>(index.ext_key_parts, per_key.size());
         ++part) {
      index.rec_per_key[part] = std::max<ulong>(index.rec_per_key[part], per_key[part]);
    }
  }
  return 0;
}

ha_rows TieredHandler::records_in_range(uint key, const key_range* low, const key_range* high,
                                        page_range* pages) {
  const ha_rows hot = inner().records_in_range(key, low, high, pages);
  const table::ColdPart& cold = parts_->view.part();
  if (hot == HA_POS_ERROR || cold.summary->rows == 0) return hot;
  // Any estimate will do, so a failure only leaves this one at a row.
  const Result<ha_rows> estimate = CatchExceptions([&]() -> Result<ha_rows> {
    const std::uint32_t index = IndexOf(key);
    const table::KeyRange range = RangeOf(*table, key, low, high);
    const std::string start = layout().EncodeBound(parts_->client, index, range.low);
    const std::string end = layout().EncodeBound(parts_->client, index, range.high);
    if (!cold.summary->Overlaps(index, start, end)) return 0;
    const double share = cold.summary->ShareInRange(index, start, end);
    ha_rows rows = std::llround(share * static_cast<double>(cold.generation.rows));
    const auto& per_key = cold.summary->indexes[index].rows_per_key;
    if (low != nullptr && low->flag == HA_READ_KEY_EXACT && range.low->key.parts <= per_key.size())
      rows = std::max<ha_rows>(rows, per_key[range.low->key.parts - 1]);
    return std::max<ha_rows>(rows, 1);
  });
  return hot + estimate.value_or(1);
}

// A sort sizes its buffer by this, and an older snapshot may have every row that was ever cold.
ha_rows TieredHandler::estimate_rows_upper_bound() {
  const ha_rows hot = ForwardingHandler::estimate_rows_upper_bound();
  return hot == HA_POS_ERROR ? hot : hot + parts_->view.part().summary->rows;
}

int TieredHandler::check(THD* thd, HA_CHECK_OPT* options) {
  const int hot = ForwardingHandler::check(thd, options);
  if (hot != HA_ADMIN_OK) return hot;
  const int error = Run([this] {
    return table::CheckGeneration(
        *tier(), tier()->layout(), tier()->cold()->generation, [this](std::uint64_t /*entries*/) {
          return parts_->client.IsKilled() ? InterruptedError() : Status();
        });
  });
  if (error == 0) return HA_ADMIN_OK;
  print_error(error, 0);
  const ErrorCode code = last_error_ ? last_error_->code : ErrorCode::kInternal;
  return code == ErrorCode::kCorrupt || code == ErrorCode::kMissing ? HA_ADMIN_CORRUPT
                                                                    : HA_ADMIN_FAILED;
}

}  // namespace coldbase::mariadb

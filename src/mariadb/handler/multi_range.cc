// Reads of many ranges of one index. The server's own code reads each range.
#include "mariadb/handler/handler.h"
#include "mariadb/table/key_search.h"
#include "mariadb/workarounds/handler_calls.h"

namespace coldbase::mariadb {

// The partition engine feeds its partitions their ranges in step, and relies on their order.
bool Handler::BatchesRanges() const {
  return layout().capabilities().immutable_blocks && !binding_.is_partition();
}

// A join uses batched key access only if join_cache_level allows it, and the engine claims to have
// an implementation of its own.
ha_rows Handler::multi_range_read_info(uint key, uint ranges, uint rows, uint key_parts,
                                       uint* buffer_bytes, uint* flags, Cost_estimate* cost) {
  const ha_rows error =
      handler::multi_range_read_info(key, ranges, rows, key_parts, buffer_bytes, flags, cost);
  if (BatchesRanges() && !mode_.lock && MayUseBatchedKeyAccess(*ha_thd()))
    *flags &= ~HA_MRR_USE_DEFAULT_IMPL;
  return error;
}

int Handler::multi_range_read_init(RANGE_SEQ_IF* sequence, void* argument, uint ranges, uint mode,
                                   HANDLER_BUFFER* buffer) {
  range_batch_.reset();
  reads_join_keys_ = (mode & HA_MRR_SINGLE_POINT) != 0;
  if (ranges < 2 || !BatchesRanges())
    return handler::multi_range_read_init(sequence, argument, ranges, mode, buffer);
  const auto start_of = [this](const KEY_MULTI_RANGE& range) {
    const key_range* const low = range.start_key.keypart_map != 0 ? &range.start_key : nullptr;
    return layout().EncodeBound(handle_->host(), IndexOf(active_index),
                                RangeOf(*table, active_index, low, nullptr).low);
  };
  const auto prefetch = [this](std::span<const std::string> keys) {
    UpdateWantedFieldsIfChanged();
    return session_->Try([&] { return handle_->reader().Prefetch(keys); });
  };
  // Only a join's keys come in any order. Other callers get their ranges in the order that they
  // gave.
  const uint order = reads_join_keys_ ? 0 : HA_MRR_SORTED;
  const int error = Run([&](Session& /*session*/) {
    range_batch_.emplace(*sequence, argument, ranges, mode | order,
                         RangeBatch::Index{start_of, prefetch});
    return Status();
  });
  if (error != 0) return reads_join_keys_ ? RaiseBatchedKeyAccessError(*this, error) : error;
  return handler::multi_range_read_init(RangeBatch::Sequence(), &*range_batch_, ranges, mode,
                                        buffer);
}

int Handler::multi_range_read_next(range_id_t* range) {
  int error = handler::multi_range_read_next(range);
  if (error == HA_ERR_END_OF_FILE && range_batch_ && !range_batch_->status())
    error = Run([&](Session& /*session*/) { return range_batch_->status(); });
  return reads_join_keys_ ? RaiseBatchedKeyAccessError(*this, error) : error;
}

}  // namespace coldbase::mariadb

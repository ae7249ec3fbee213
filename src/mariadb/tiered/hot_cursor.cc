#include "mariadb/tiered/hot_cursor.h"

#include "mariadb/workarounds/forwarding_handler.h"

namespace coldbase::mariadb {

int HotCursor::ReadFirst(uchar* record) {
  const key_range& start = request_.start;
  switch (request_.kind) {
    case Request::Kind::kTableScan:
      return inner_.rnd_next(record);
    case Request::Kind::kPosition:
      // A cold row may be in a partition that the WHERE clause rules out, which has no cursor.
      if (table_.part_info != nullptr &&
          !bitmap_is_set(&table_.part_info->read_partitions, uint2korr(start.key))) {
        return HA_ERR_KEY_NOT_FOUND;
      }
      return inner_.rnd_pos(record, const_cast<uchar*>(start.key));
    case Request::Kind::kFirst:
      return (inner_.*&IndexReads::index_first)(record);
    case Request::Kind::kLast:
      return (inner_.*&IndexReads::index_last)(record);
    case Request::Kind::kKey:
      return (inner_.*&IndexReads::index_read_map)(record, start.key, start.keypart_map,
                                                   start.flag);
    case Request::Kind::kRange:
      break;
  }
  return inner_.read_range_first(start.key == nullptr ? nullptr : &start,
                                 request_.end.key == nullptr ? nullptr : &request_.end,
                                 request_.equal, request_.sorted);
}

int HotCursor::ReadNext(uchar* record) {
  if (repositioned_ && step_ != Step::kPrevious) return (inner_.*&IndexReads::index_next)(record);
  switch (step_) {
    case Step::kTableScan:
      return inner_.rnd_next(record);
    case Step::kNext:
      return (inner_.*&IndexReads::index_next)(record);
    case Step::kNextSame:
      return (inner_.*&IndexReads::index_next_same)(record, request_.start.key,
                                                    request_.start.length);
    case Step::kPrevious:
      return (inner_.*&IndexReads::index_prev)(record);
    case Step::kRange:
      break;
  }
  return inner_.read_range_next();
}

Result<bool> HotCursor::Found(int error) {
  if (error == 0) [[likely]]
    return visible_ != VisibleTier::kCold;
  if (error != HA_ERR_KEY_NOT_FOUND && error != HA_ERR_END_OF_FILE)
    return client_.FailInInnodb(error);
  return false;
}

Result<bool> HotCursor::FirstHot(uchar* record) { return Found(ReadFirst(record)); }

Result<bool> HotCursor::NextHot(uchar* record) { return Found(ReadNext(record)); }

Result<bool> HotCursor::SeekHotPastKey(uchar* record) {
  repositioned_ = true;
  return Found((inner_.*&IndexReads::index_read_map)(
      record, request_.start.key, request_.start.keypart_map, HA_READ_AFTER_KEY));
}

bool HotCursor::IsBackward() const {
  const ha_rkey_function find = request_.start.flag;
  return request_.kind == Request::Kind::kLast ||
         (request_.kind == Request::Kind::kKey &&
          (find == HA_READ_PREFIX_LAST || find == HA_READ_PREFIX_LAST_OR_PREV ||
           find == HA_READ_KEY_OR_PREV || find == HA_READ_BEFORE_KEY));
}

Result<bool> HotCursor::SeekHotToRecord(uchar* record) {
  const KEY& index = table_.key_info[key_];
  own_key_.resize(index.key_length);
  key_copy(own_key_.data(), record, &index, 0);
  repositioned_ = true;
  const key_part_map parts = make_prev_keypart_map(index.user_defined_key_parts);
  return Found((inner_.*&IndexReads::index_read_map)(
      record, own_key_.data(), parts,
      IsBackward() ? HA_READ_PREFIX_LAST_OR_PREV : HA_READ_KEY_OR_NEXT));
}

// InnoDB does not lock the row itself for a shared read that needs only a secondary index.
Result<bool> HotCursor::LockHotVersion(const uchar* record, db::LockMode lock) {
  if (lock == db::LockMode::kShared && inner_.keyread_enabled() && key_ != table_.s->primary_key)
    return false;
  return by_key_.LockByKey(record, lock);
}

ColdFilter& HotCursor::filter() {
  if (!filter_) filter_.emplace(table_, mapping_, savings_);
  return *filter_;
}

bool HotCursor::MayWantCold(const table::Summary& summary) {
  if (visible_ == VisibleTier::kHot) return false;
  return request_.kind == Request::Kind::kPosition || filter().MayWant(summary);
}

std::vector<bool> HotCursor::WantedFields() {
  std::vector<bool> wanted(table_.s->fields);
  const std::vector<std::uint32_t>& in_index =
      mapping_.indexes[mapping_.index_of_key[key_]].column_of_field;
  for (uint field = 0; field < wanted.size(); ++field)
    wanted[field] = bitmap_is_set(table_.read_set, field) || bitmap_is_set(table_.write_set, field);
  // As in InnoDB, a read of the index alone leaves the other fields out even if they are marked.
  if (inner_.keyread_enabled()) {
    for (uint field = 0; field < wanted.size(); ++field)
      wanted[field] = wanted[field] && in_index[field] != table::kNoColumn;
  }
  return wanted;
}

db::Scan* HotCursor::ColdScan(bool may_aggregate) {
  return filter().ScanFor(mapping_.index_of_key[key_], may_aggregate && may_aggregate_);
}

bool HotCursor::AcceptsCold(const uchar* record) {
  if (request_.kind == Request::Kind::kPosition) return true;
  if (table_.part_info != nullptr && !filter().IsInNamedPartition(record)) return false;
  const handler& outer = *table_.file;
  return outer.pushed_idx_cond == nullptr || outer.pushed_idx_cond_keyno != key_ ||
         request_.kind == Request::Kind::kTableScan || outer.pushed_idx_cond->val_bool();
}

}  // namespace coldbase::mariadb

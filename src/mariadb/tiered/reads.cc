// Scans, index reads and reads by position of a tiered table.
#include <cstring>

#include "mariadb/errors.h"
#include "mariadb/table/key_search.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/tiered/tiered_handler.h"
#include "mariadb/workarounds/handler_calls.h"

namespace coldbase::mariadb {
namespace {

using Kind = HotCursor::Request::Kind;
using table::Start;

// The position of a row in a partitioned table begins with the number of its partition.
std::size_t PartitionBytes(const TABLE& table) {
  return table.part_info == nullptr ? 0 : PARTITION_BYTES_IN_POS;
}

}  // namespace

// The merge needs each row's key, whichever fields the statement uses.
void TieredHandler::OpenIndex(uint key, bool sorted) {
  for (const table::IndexPart& part : layout().mapping().indexes[IndexOf(key)].parts) {
    if (!bitmap_is_set(table->read_set, part.field)) bitmap_set_bit(table->read_set, part.field);
  }
  // InnoDB always returns rows in the order of the index, and the server may rely on that.
  ordered_ = sorted || table->part_info == nullptr;
  scan_started_ = false;
  parts_->cursor.Open(key);
  parts_->reader.Open(IndexOf(key));
}

int TieredHandler::rnd_init(bool scan) {
  OpenIndex(table_share->primary_key, false);
  if (!scan) parts_->reader.AllowSemiConsistentReads(false);
  if (scan && Rebuilds(*ha_thd())) {
    if (const int error = Run([this] { return BeginCopy(); }); error != 0) return error;
  }
  return ForwardingHandler::rnd_init(scan);
}

int TieredHandler::index_init(uint key, bool sorted) {
  OpenIndex(key, sorted);
  active_index = key;
  return ForwardingHandler::index_init(key, sorted);
}

int TieredHandler::index_end() {
  active_index = MAX_KEY;
  // Replication, REPLACE and upserts change the row that they have read after they end the read.
  const bool on_cold_row = parts_->reader.on_cold_row();
  if (!on_cold_row) parts_->reader.Close();
  return ForwardingHandler::index_end();
}

int TieredHandler::FinishRead(const Result<bool>& found, int none) {
  may_change_row_ = found && *found;
  if (!found) [[unlikely]]
    return ErrorCodeOf(found.error());
  if (!*found) return none;
  const table::MergedReader& reader = parts_->reader;
  if (reader.on_cold_row() && IsKilled(*table->in_use)) [[unlikely]]
    return HA_ERR_ABORTED_BY_USER;
  parts_->cursor.Announce(reader.scanned());
  if (copying_statement_ != nullptr) [[unlikely]]
    copying_statement_->copies_cold_row = reader.on_cold_row();
  return 0;
}

int TieredHandler::Seek(table::Search search, uchar* record, int none) {
  search.ordered = ordered_ || !table::IsForward(search.start);
  search.promotes_into_gaps = promotes_into_gaps_;
  // A single read at either end of an index, or beyond a key, serves MIN, MAX or GROUP BY.
  const Kind kind = parts_->cursor.kind();
  search.locks_whole_range =
      locks_whole_ranges_ &&
      (kind == Kind::kTableScan || kind == Kind::kRange || search.start == Start::kFirstOf);
  searches_key_ = search.start == Start::kFirstOf;
  return FinishRead(CatchExceptions([&] { return parts_->reader.Seek(search, record); }), none);
}

int TieredHandler::Step(HotCursor::Step step, bool within_key, uchar* record) {
  parts_->cursor.SetStep(step);
  const auto next = [&]() -> Result<bool> {
    if (parts_->reader.forward() == (step == HotCursor::Step::kPrevious)) [[unlikely]]
      return Fail(ErrorCode::kUnsupported, "a scan that turns round is not supported");
    return parts_->reader.Next(within_key, record);
  };
  return FinishRead(CatchExceptions(next), HA_ERR_END_OF_FILE);
}

int TieredHandler::rnd_next(uchar* record) {
  if (std::exchange(scan_started_, true)) return Step(HotCursor::Step::kTableScan, false, record);
  parts_->cursor.NewRequest(Kind::kTableScan);
  parts_->cursor.SetStep(HotCursor::Step::kTableScan);
  return Seek({}, record, HA_ERR_END_OF_FILE);
}

int TieredHandler::rnd_pos(uchar* record, uchar* position) {
  parts_->cursor.NewRequest(Kind::kPosition).start.key = position;
  const table::KeyImage key{position + PartitionBytes(*table),
                            table->key_info[table_share->primary_key].user_defined_key_parts};
  return Seek({Start::kFirstOf, key}, record, HA_ERR_KEY_NOT_FOUND);
}

// A row has the same position in either tier, so it is found again after a move or a promotion.
void TieredHandler::WritePosition(const uchar* record) {
  const KEY& primary = table->key_info[table_share->primary_key];
  std::memset(ref, 0, ref_length);
  if (table->part_info != nullptr) int2store(ref, PartitionOf(*table, record).value_or(0));
  key_copy(ref + PartitionBytes(*table), record, &primary, primary.key_length);
}

void TieredHandler::position(const uchar* record) {
  if (parts_->reader.on_cold_row()) return WritePosition(record);
  ForwardingHandler::position(record);
}

int TieredHandler::rnd_pos_by_record(uchar* record) {
  if (const int error = ha_rnd_init(false); error != 0) return error;
  WritePosition(record);
  const int error = ha_rnd_pos(record, ref);
  ha_rnd_end();
  return error;
}

int TieredHandler::index_read_map(uchar* record, const uchar* key, key_part_map parts,
                                  ha_rkey_function find) {
  const Result<Start> start = StartFor(find);
  if (!start) return ErrorCodeOf(start.error());
  parts_->cursor.NewRequest(Kind::kKey).start = {
      key, calculate_key_len(table, active_index, key, parts), parts, find};
  const HotCursor::Step onward =
      *start == Start::kFirstOf ? HotCursor::Step::kNextSame : HotCursor::Step::kNext;
  parts_->cursor.SetStep(table::IsForward(*start) ? onward : HotCursor::Step::kPrevious);
  return Seek({*start, ImageOf(*table, active_index, key, parts)}, record, HA_ERR_KEY_NOT_FOUND);
}

int TieredHandler::index_first(uchar* record) {
  parts_->cursor.NewRequest(Kind::kFirst);
  parts_->cursor.SetStep(HotCursor::Step::kNext);
  return Seek({}, record, HA_ERR_END_OF_FILE);
}

int TieredHandler::index_last(uchar* record) {
  parts_->cursor.NewRequest(Kind::kLast);
  parts_->cursor.SetStep(HotCursor::Step::kPrevious);
  return Seek({Start::kAtOrBefore}, record, HA_ERR_END_OF_FILE);
}

int TieredHandler::index_next(uchar* record) { return Step(HotCursor::Step::kNext, false, record); }

int TieredHandler::index_prev(uchar* record) {
  return Step(HotCursor::Step::kPrevious, false, record);
}

int TieredHandler::index_next_same(uchar* record, const uchar* key, uint key_bytes) {
  // NOLINTNEXTLINE(bugprone-parent-virtual-call)
  if (!searches_key_) return handler::index_next_same(record, key, key_bytes);
  return Step(HotCursor::Step::kNextSame, true, record);
}

// The server counts the rows of a range, and computes their virtual columns, in calls that only a
// hot row has gone through.
int TieredHandler::FinishRangeRead(int error) {
  if (error == 0 && parts_->reader.on_cold_row()) {
    increment_statistics(&SSV::ha_read_next_count);
    update_index_statistics();
  }
  if (error == 0 && table->vfield != nullptr)
    table->update_virtual_fields(this, VCOL_UPDATE_FOR_READ);
  table->status = error == 0 ? 0 : STATUS_NOT_FOUND;
  return error;
}

int TieredHandler::read_range_first(const key_range* low, const key_range* high, bool equal,
                                    bool sorted) {
  const KEY& index = table->key_info[active_index];
  eq_range = equal;
  set_end_range(high);
  range_key_part = index.key_part;

  HotCursor::Request& request = parts_->cursor.NewRequest(Kind::kRange);
  request.start = low == nullptr ? key_range() : *low;
  request.end = high == nullptr ? key_range() : *high;
  request.equal = equal;
  request.sorted = sorted;
  parts_->cursor.SetStep(HotCursor::Step::kRange);
  ordered_ = sorted || table->part_info == nullptr;

  const table::KeyRange range = RangeOf(*table, active_index, low, high);
  table::Search search{.end = range.high};
  if (range.low) {
    search.key = range.low->key;
    search.start = equal ? Start::kFirstOf : range.low->after ? Start::kAfter : Start::kAtOrAfter;
  }
  return FinishRangeRead(Seek(search, table->record[0], HA_ERR_END_OF_FILE));
}

int TieredHandler::read_range_next() {
  return FinishRangeRead(Step(HotCursor::Step::kRange, true, table->record[0]));
}

// If this fails, CHECKSUM TABLE shows NULL and gives no reason, so the engine raises the error.
int TieredHandler::calculate_checksum() {
  const int error = handler::calculate_checksum();
  if (error == kOwnError) print_error(error, 0);
  return error;
}

void TieredHandler::unlock_row() {
  if (!parts_->reader.on_cold_row()) return inner().unlock_row();
  parts_->reader.RejectColdRow();
}

void TieredHandler::try_semi_consistent_read(bool allow) {
  parts_->reader.AllowSemiConsistentReads(allow && !parts_->view.mode().keeps_unmatched_locks);
  inner().try_semi_consistent_read(allow);
}

bool TieredHandler::was_semi_consistent_read() {
  if (parts_->reader.on_cold_row()) return parts_->reader.read_semi_consistently();
  return inner().was_semi_consistent_read();
}

}  // namespace coldbase::mariadb

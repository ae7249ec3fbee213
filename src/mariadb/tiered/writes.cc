// INSERT, UPDATE and DELETE on a tiered table.
#include <algorithm>

#include "mariadb/tiered/partition_choice.h"
#include "mariadb/tiered/refusals.h"
#include "mariadb/tiered/tiered_handler.h"
#include "mariadb/workarounds/innodb_settings.h"

namespace coldbase::mariadb {
namespace {

bool IsOutsideNamedPartitions(TABLE& table, const uchar* record) {
  if (table.part_info == nullptr || bitmap_is_set_all(&table.part_info->lock_partitions))
    return false;
  const std::optional<std::uint32_t> partition = PartitionOf(table, record);
  return !partition || !bitmap_is_set(&table.part_info->lock_partitions, *partition);
}

}  // namespace

template <typename Work>
int TieredHandler::RunWrite(Work work) {
  duplicate_key_ = MAX_KEY;
  // Any read resets this, in which a statement on several tables notes that it has changed the row.
  const uint row_status = table->status;
  const Status status = CatchExceptions(work);
  table->status = row_status;
  if (status) [[likely]]
    return 0;
  const uint in_hot_part = parts_->hot_writer.TakeDuplicateKey();
  if (status.Is(ErrorCode::kDuplicateKey))
    duplicate_key_ = in_hot_part != MAX_KEY ? in_hot_part : parts_->writer.duplicate_key();
  return ErrorCodeOf(status.error());
}

int TieredHandler::write_row(const uchar* record) {
  table::ColdWriter& writer = parts_->writer;
  int error = GenerateAutoIncrement(record);
  if (error != 0) return error;
  error = RunWrite([&]() -> Status {
    // ha_partition refuses such a row before anybody looks for its duplicate.
    if (IsOutsideNamedPartitions(*table, record)) return {};
    return resolves_duplicates_ ? writer.PromoteDuplicates(record)
                                : writer.CheckUniqueKeys(nullptr, record);
  });
  if (error == 0) error = InsertIntoInner(record);
  return error != 0 ? error : RunWrite([&] { return writer.NoteHotChange(nullptr, record); });
}

Status TieredHandler::CheckMayChangeColdRow() {
  if (!std::exchange(may_change_row_, false))
    return Fail(ErrorCode::kInternal, "the server changed a cold row that it had not just read");
  // A table may have been renamed to the name in a foreign key that was made with checks off.
  return referenced_by_foreign_key() ? RefuseForeignKeys(*table) : Status();
}

int TieredHandler::update_row(const uchar* before, const uchar* after) {
  table::ColdWriter& writer = parts_->writer;
  if (!parts_->reader.on_cold_row()) {
    int error = RunWrite([&] { return writer.CheckUniqueKeys(before, after); });
    if (error == 0) error = ForwardingHandler::update_row(before, after);
    return error != 0 ? error : RunWrite([&] { return writer.NoteHotChange(before, after); });
  }
  bool changed = false;
  const int error = RunWrite([&]() -> Status {
    CB_TRY(CheckMayChangeColdRow());
    CB_ASSIGN(changed, writer.UpdateCold(before, after));
    if (changed) parts_->reader.NotePromotion(after);
    return {};
  });
  // A multi-table UPDATE IGNORE may try the same row again.
  may_change_row_ = !changed;
  return error != 0 || changed ? error : HA_ERR_RECORD_IS_THE_SAME;
}

int TieredHandler::delete_row(const uchar* record) {
  table::ColdWriter& writer = parts_->writer;
  if (!parts_->reader.on_cold_row()) {
    const int error = ForwardingHandler::delete_row(record);
    return error != 0 ? error : RunWrite([&] { return writer.NoteHotChange(record, nullptr); });
  }
  return RunWrite([&]() -> Status {
    CB_TRY(CheckMayChangeColdRow());
    return writer.DeleteCold(record);
  });
}

Result<bool> TieredHandler::Promote(const uchar* position) {
  int error = inited == RND ? 0 : ha_rnd_init(false);
  if (error == 0) {
    const SkippingRead skipping(ha_thd());
    error = ha_rnd_pos(table->record[0], const_cast<uchar*>(position));
  }
  if (error == HA_ERR_KEY_NOT_FOUND || (error == 0 && !parts_->reader.on_cold_row())) return false;
  if (error == 0) error = RunWrite([this] { return parts_->writer.Promote(table->record[0]); });
  if (error == 0) return true;
  return last_error_ ? Fail(*last_error_) : InnodbFailure(error);
}

// InnoDB's counter falls back to the hot rows when a table or a partition is rebuilt.
void TieredHandler::get_auto_increment(ulonglong offset, ulonglong step, ulonglong wanted,
                                       ulonglong* first, ulonglong* reserved) {
  const ulonglong floor = tier()->auto_increment_floor();
  if (table->part_info == nullptr) {
    *first = std::max(*first, floor);
  } else if (floor != 0) {
    auto& counter = static_cast<Partition_share&>(*table_share->ha_share);
    if (!counter.auto_inc_initialized || counter.next_auto_inc_val < floor) {
      inner().info(HA_STATUS_AUTO);
      counter.lock_auto_inc();
      counter.next_auto_inc_val = std::max(counter.next_auto_inc_val, floor);
      counter.unlock_auto_inc();
    }
  }
  ForwardingHandler::get_auto_increment(offset, step, wanted, first, reserved);
}

}  // namespace coldbase::mariadb

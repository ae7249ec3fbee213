#include "mariadb/tiered/hot_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <span>
#include <system_error>
#include <vector>

#include "mariadb/tiered/partition_choice.h"
#include "mariadb/workarounds/forwarding_handler.h"
#include "mariadb/workarounds/innodb_hooks.h"

namespace coldbase::mariadb {
namespace {

constexpr std::uint64_t kBytesBetweenDiskChecks = 1 << 20;
// InnoDB extends its files in steps, and a rollback needs room as well.
constexpr std::uint64_t kSpareDiskBytes = 32 << 20;
// A row also takes a tombstone, undo records and the overhead of its index entries.
constexpr std::uint64_t kOverheadPerIndex = 48;

std::uint64_t BytesOfRow(const TABLE& table, const uchar* record) {
  std::uint64_t bytes = kOverheadPerIndex * (table.s->keys + 2);
  for (Field* field : std::span(table.field, table.s->fields)) {
    if (!field->stored_in_db() || field->is_null_in_record(record)) continue;
    const my_ptrdiff_t offset = record - table.record[0];
    field->move_field_offset(offset);
    bytes += field->value_length();
    field->move_field_offset(-offset);
  }
  return bytes;
}

}  // namespace

HotWriter::HotWriter(TABLE& table, handler& inner, ClientHost& client)
    : table_(table), inner_(inner), client_(client) {}

void HotWriter::EndStatement() {
  promoted_bytes_ = checked_bytes_ = 0;
  if (clones_.empty()) return;
  for (const auto& [partition, clone] : std::exchange(clones_, {})) {
    if (clone == nullptr) continue;
    clone->ha_close();
    delete clone;
  }
  free_root(&clone_memory_, MYF(0));
}

// The statement has yet to write its rows to the binary log, before and after, so twice their size
// must stay free.
Status HotWriter::CheckDiskSpace(const uchar* record) {
  promoted_bytes_ += BytesOfRow(table_, record);
  if (promoted_bytes_ < checked_bytes_ + kBytesBetweenDiskChecks) return {};
  checked_bytes_ = promoted_bytes_;
  const auto has_room = [&] {
    std::error_code error;
    const auto directory = std::filesystem::path(table_.s->path.str).parent_path();
    const std::uintmax_t free_bytes = std::filesystem::space(directory, error).available;
    return error || free_bytes >= kSpareDiskBytes + 2 * promoted_bytes_;
  };
  while (!has_room()) {
    // A replica cannot leave the change out, so it waits for a move to make room.
    if (client_.WaitToRetry({ErrorCode::kUnreachable})) continue;
    return Fail(ErrorCode::kRefused,
                "changed cold rows become hot, and this statement would fill the disk with them. "
                "Change the rows in batches, and run `coldbase rotate` between the batches");
  }
  return {};
}

Result<handler*> HotWriter::HandlerFor(const uchar* record) {
  const std::optional<std::uint32_t> partition = PartitionOf(table_, record);
  if (!partition) return client_.FailInInnodb(HA_ERR_NO_PARTITION_FOUND);
  if (table_.part_info != nullptr && !bitmap_is_set(&table_.part_info->lock_partitions, *partition))
    return client_.FailInInnodb(HA_ERR_NOT_IN_LOCK_PARTITIONS);
  return &HandlerOfPartition(inner_, *partition);
}

Status HotWriter::Insert(handler& partition, const uchar* record) {
  Field* const generated = std::exchange(table_.next_number_field, nullptr);
  const int error = partition.ha_write_row(record);
  table_.next_number_field = generated;
  if (error == HA_ERR_FOUND_DUPP_KEY) duplicate_key_ = partition.get_dup_key(error);
  return error == 0 ? Status() : client_.FailInInnodb(error);
}

Status HotWriter::InsertHot(const uchar* record) {
  CB_TRY(CheckDiskSpace(record));
  CB_ASSIGN(handler* const partition, HandlerFor(record));
  return Insert(*partition, record);
}

Result<handler*> HotWriter::CloneOf(handler& partition) {
  if (clones_.empty()) init_alloc_root(PSI_NOT_INSTRUMENTED, &clone_memory_, 4096, 0, MYF(0));
  handler*& clone = clones_[&partition];
  const OwnHandlers own;
  if (clone == nullptr) clone = partition.clone(table_.s->normalized_path.str, &clone_memory_);
  RestoreIndexFlags(table_);
  if (clone == nullptr) return client_.FailInInnodb(HA_ERR_OUT_OF_MEM);
  return clone;
}

Result<bool> HotWriter::FindByKey(handler& partition, uint key, const uchar* record,
                                  db::LockMode lock, bool erase) {
  CB_ASSIGN(handler* const clone, CloneOf(partition));
  const std::vector<uchar> displaced(table_.record[0], table_.record[0] + table_.s->reclength);
  const uint row_status = table_.status;
  const bool exclusive = lock == db::LockMode::kExclusive;
  if (!exclusive) clone->store_lock(table_.in_use, nullptr, TL_READ_WITH_SHARED_LOCKS);
  int error = clone->ha_external_lock(table_.in_use, exclusive ? F_WRLCK : F_RDLCK);
  if (error != 0) return client_.FailInInnodb(error);
  // The server takes the BIT columns of a key from the table's first record, whichever it is given.
  std::memmove(table_.record[0], record, displaced.size());
  std::vector<uchar> image(table_.key_info[key].key_length);
  key_copy(image.data(), table_.record[0], &table_.key_info[key], 0);
  error = clone->ha_index_init(key, false);
  if (error == 0) {
    error = clone->ha_index_read_map(
        table_.record[0], image.data(),
        make_prev_keypart_map(table_.key_info[key].user_defined_key_parts), HA_READ_KEY_EXACT);
  }
  if (error == 0 && erase) error = clone->ha_delete_row(table_.record[0]);
  clone->ha_index_or_rnd_end();
  std::ranges::copy(displaced, table_.record[0]);
  table_.status = row_status;
  clone->ha_external_unlock(table_.in_use);
  if (error == 0 || (error == HA_ERR_KEY_NOT_FOUND && !erase)) return error == 0;
  return client_.FailInInnodb(error);
}

Status HotWriter::InsertAndDeleteHot(const uchar* record) {
  CB_TRY(CheckDiskSpace(record));
  CB_ASSIGN(handler* const partition, HandlerFor(record));
  CB_TRY(Insert(*partition, record));
  CB_TRY(FindByKey(*partition, table_.s->primary_key, record, db::LockMode::kExclusive,
                   /*erase=*/true));
  return {};
}

Result<bool> HotWriter::LockHotKey(std::uint32_t key, const uchar* record) {
  CB_ASSIGN(handler* const partition, HandlerFor(record));
  return FindByKey(*partition, key, record, db::LockMode::kExclusive, /*erase=*/false);
}

// A partition that the statement has not locked has no row that the statement could return.
Result<bool> HotWriter::LockByKey(const uchar* record, db::LockMode lock) {
  const std::optional<std::uint32_t> partition = PartitionOf(table_, record);
  if (!partition || (table_.part_info != nullptr &&
                     !bitmap_is_set(&table_.part_info->lock_partitions, *partition))) {
    return false;
  }
  return FindByKey(HandlerOfPartition(inner_, *partition), table_.s->primary_key, record, lock,
                   /*erase=*/false);
}

}  // namespace coldbase::mariadb

#include "mariadb/workarounds/forwarding_handler.h"

#include <cstring>
#include <utility>

#include "mariadb/workarounds/innodb_hooks.h"

namespace coldbase::mariadb {

handler::Table_flags ForwardingHandler::table_flags() const {
  return (inner().ha_table_flags() & ~(HA_CAN_SQL_HANDLER | HA_CAN_EXPORT)) | kNoOnlineCopy;
}

// A subclass need not return the rows of a secondary key in the order of their row ids.
ulong ForwardingHandler::index_flags(uint key, uint part, bool all_parts) const {
  return (inner().index_flags(key, part, all_parts) & ~HA_DO_RANGE_FILTER_PUSHDOWN) |
         HA_KEY_SCAN_NOT_ROR;
}

void ForwardingHandler::change_table_ptr(TABLE* new_table, TABLE_SHARE* share) {
  handler::change_table_ptr(new_table, share);
  inner().change_table_ptr(new_table, share);
}

int ForwardingHandler::open(const char* path, int mode, uint flags) {
  const int error = inner_is_open_ ? 0
                                   : inner().ha_open(table, path, mode, flags | HA_OPEN_NO_PSI_CALL,
                                                     nullptr, partitions_to_open_);
  ref_length = inner().ref_length;
  key_used_on_scan = inner().key_used_on_scan;
  stats = inner().stats;
  return error;
}

handler* ForwardingHandler::CloneInner(const char* path, MEM_ROOT* memory) {
  const OwnHandlers own;
  handler* const copy = inner().clone(path, memory);
  RestoreIndexFlags(*table);
  return copy;
}

int ForwardingHandler::OpenAsCloneOf(const ForwardingHandler& original, const char* path,
                                     MEM_ROOT* memory) {
  inner_is_open_ = true;
  init();
  handler_stats = original.handler_stats;
  const int error = ha_open(original.table, path, O_RDWR, HA_OPEN_IGNORE_IF_LOCKED, memory);
  RestoreIndexFlags(*original.table);
  return error;
}

void ForwardingHandler::handler_stats_updated() {
  inner().handler_stats = handler_stats;
  inner().handler_stats_updated();
}

int ForwardingHandler::change_partitions_to_open(List<String>* names) {
  const int error = inner().change_partitions_to_open(names);
  RestoreIndexFlags(*table);
  return error;
}

int ForwardingHandler::external_lock(THD* thd, int type) {
  // The inner handler counts the rows of range reads.
  if (type == F_UNLCK) TakeRowCount(*this, inner());
  return inner().ha_external_lock(thd, type);
}

int ForwardingHandler::extra(ha_extra_function hint) {
  return hint == HA_EXTRA_NO_KEYREAD ? inner().ha_end_keyread() : inner().extra(hint);
}

int ForwardingHandler::extra_opt(ha_extra_function hint, ulong argument) {
  if (hint != HA_EXTRA_KEYREAD) return inner().extra_opt(hint, argument);
  return inner().ha_start_keyread(argument);
}

void ForwardingHandler::position(const uchar* record) {
  inner().position(record);
  std::memcpy(ref, inner().ref, ref_length);
}

Item* ForwardingHandler::idx_cond_push(uint key, Item* condition) {
  Item* const rest = inner().idx_cond_push(key, condition);
  if (rest != condition) {
    pushed_idx_cond = condition;
    pushed_idx_cond_keyno = key;
  }
  return rest;
}

void ForwardingHandler::cancel_pushed_idx_cond() {
  handler::cancel_pushed_idx_cond();
  inner().cancel_pushed_idx_cond();
}

int ForwardingHandler::GenerateAutoIncrement(const uchar* record) {
  const bool generates = table->next_number_field != nullptr && record == table->record[0];
  return generates ? update_auto_increment() : 0;
}

int ForwardingHandler::InsertIntoInner(const uchar* record) {
  decrement_statistics(&SSV::ha_write_count);
  return inner().ha_write_row(record);
}

int ForwardingHandler::write_row(const uchar* record) {
  const int error = GenerateAutoIncrement(record);
  return error != 0 ? error : InsertIntoInner(record);
}

int ForwardingHandler::update_row(const uchar* before, const uchar* after) {
  decrement_statistics(&SSV::ha_update_count);
  return inner().ha_update_row(before, after);
}

int ForwardingHandler::delete_row(const uchar* record) {
  decrement_statistics(&SSV::ha_delete_count);
  return inner().ha_delete_row(record);
}

// ha_partition takes back the values that were reserved and not used.
void ForwardingHandler::release_auto_increment() {
  inner().next_insert_id = next_insert_id;
  inner().auto_inc_interval_for_cur_row.replace(
      auto_inc_interval_for_cur_row.minimum(),
      auto_inc_interval_for_cur_row.maximum() - auto_inc_interval_for_cur_row.minimum(), 1);
  inner().ha_release_auto_increment();
}

int ForwardingHandler::info(uint what) {
  inner().errkey = errkey;
  const int error = inner().info(what);
  errkey = inner().errkey;
  stats = inner().stats;
  return error;
}

void ForwardingHandler::StepAside() {
  inner().m_psi = std::exchange(m_psi, nullptr);
  table->file = &inner();
  table->mark_table_for_reopen();
}

handler& HandlerOfPartition(handler& whole, std::uint32_t partition) {
  if (!whole.partition_engine()) return whole;
  return *static_cast<ha_partition&>(whole).get_child_handlers()[partition];
}

}  // namespace coldbase::mariadb

// Unsupported interface: a handler that stands between the server and another engine's handler.
//
// Server:    It reads and writes public members of a table's handler, besides calling its methods.
//            For EXCHANGE, CONVERT and TRUNCATE PARTITION it casts the handler to ha_partition.
// Versions:  10.11 and 11.8.
// Source:    class handler in sql/handler.h. The casts are in sql/sql_partition_admin.cc, and in
//            mysql_write_frm in sql/sql_table.cc.
// Remedy:    Forward each method that InnoDB or ha_partition overrides, and mirror those members.
//            For the three statements, give the table its own handler back.
// Tested by: tests/sql/tiered/test_statements.py and tests/sql/tiered/test_partitions.py
#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// It leaves out what a subclass could not extend to rows of its own: HANDLER, the query
// cache, rowid filters, the engine's multi-range reads, full-text search and tablespace files.
class ForwardingHandler : public CostForwardingHandler {
 public:
  // Takes the ownership of `inner`.
  ForwardingHandler(handler* inner, TABLE_SHARE* share) : CostForwardingHandler(inner, share) {}
  ForwardingHandler(const ForwardingHandler&) = delete;
  ForwardingHandler& operator=(const ForwardingHandler&) = delete;
  ~ForwardingHandler() override { delete &inner(); }

  // Capabilities.
  Table_flags table_flags() const override;
  ulong index_flags(uint key, uint part, bool all_parts) const override;
  const char* index_type(uint key) override { return inner().index_type(key); }
  const char* table_type() const override { return inner().table_type(); }
  const char* real_table_type() const override { return inner().real_table_type(); }
  LEX_CSTRING* engine_name() override { return inner().engine_name(); }
  row_type get_row_type() const override { return inner().get_row_type(); }
  uint max_supported_record_length() const override {
    return inner().max_supported_record_length();
  }
  uint max_supported_keys() const override { return inner().max_supported_keys(); }
  uint max_supported_key_parts() const override { return inner().max_supported_key_parts(); }
  uint max_supported_key_length() const override { return inner().max_supported_key_length(); }
  uint max_supported_key_part_length() const override {
    return inner().max_supported_key_part_length();
  }
  uint min_record_length(uint options) const override { return inner().min_record_length(options); }
  const key_map* keys_to_use_for_scanning() override { return inner().keys_to_use_for_scanning(); }
  uint8 table_cache_type() override { return HA_CACHE_TBL_NOCACHE; }
  bool vers_can_native(THD* thd) override { return inner().vers_can_native(thd); }
  bool autoinc_lock_mode_stmt_unsafe() const override {
    return inner().autoinc_lock_mode_stmt_unsafe();
  }

  // Opening and closing.
  bool set_ha_share_ref(Handler_share** share) override { return inner().set_ha_share_ref(share); }
  void change_table_ptr(TABLE* new_table, TABLE_SHARE* share) override;
  int open(const char* path, int mode, uint flags) override;
  int close() override { return inner().ha_close(); }
  void handler_stats_updated() override;

  // Partitions.
  handlerton* partition_ht() const override { return inner().partition_ht(); }
  bool partition_engine() override { return inner().partition_engine(); }
  void set_part_info(partition_info* scheme) override { inner().set_part_info(scheme); }
  void set_partitions_to_open(List<String>* names) override { partitions_to_open_ = names; }
  int change_partitions_to_open(List<String>* names) override;
  bool get_no_parts(const char* path, uint* count) override {
    return inner().get_no_parts(path, count);
  }
  void get_dynamic_partition_info(PARTITION_STATS* sizes, uint partition) override {
    inner().get_dynamic_partition_info(sizes, partition);
  }

  // Statements.
  uint lock_count() const override { return inner().lock_count(); }
  THR_LOCK_DATA** store_lock(THD* thd, THR_LOCK_DATA** to, thr_lock_type type) override {
    return inner().store_lock(thd, to, type);
  }
  int external_lock(THD* thd, int type) override;
  int start_stmt(THD* thd, thr_lock_type type) override { return inner().start_stmt(thd, type); }
  int reset() override { return inner().ha_reset(); }
  int extra(ha_extra_function hint) override;
  int extra_opt(ha_extra_function hint, ulong argument) override;
  void print_error(int error, myf flags) override { inner().print_error(error, flags); }
  bool get_error_message(int error, String* text) override {
    return inner().get_error_message(error, text);
  }
  bool is_fatal_error(int error, uint flags) override {
    return inner().is_fatal_error(error, flags);
  }

  // Reads.
  int rnd_init(bool scan) override { return inner().ha_rnd_init(scan); }
  int rnd_end() override { return inner().ha_index_or_rnd_end(); }
  int rnd_next(uchar* record) override { return inner().rnd_next(record); }
  int rnd_pos(uchar* record, uchar* position) override { return inner().rnd_pos(record, position); }
  int index_init(uint key, bool sorted) override { return inner().ha_index_init(key, sorted); }
  int index_end() override { return inner().ha_index_or_rnd_end(); }
  void position(const uchar* record) override;
  int cmp_ref(const uchar* left, const uchar* right) override {
    return inner().cmp_ref(left, right);
  }
  Item* idx_cond_push(uint key, Item* condition) override;
  void cancel_pushed_idx_cond() override;

  // Writes. This handler generates the AUTO_INCREMENT values, since the server reads them from it.
  int write_row(const uchar* record) override;
  int update_row(const uchar* before, const uchar* after) override;
  int delete_row(const uchar* record) override;
  void start_bulk_insert(ha_rows rows, uint flags) override {
    inner().ha_start_bulk_insert(rows, flags);
  }
  int end_bulk_insert() override { return inner().ha_end_bulk_insert(); }
  void get_auto_increment(ulonglong offset, ulonglong step, ulonglong wanted, ulonglong* first,
                          ulonglong* reserved) override {
    inner().get_auto_increment(offset, step, wanted, first, reserved);
  }
  void release_auto_increment() override;

  // Statistics.
  int info(uint what) override;
  ha_rows estimate_rows_upper_bound() override { return inner().estimate_rows_upper_bound(); }
  void update_create_info(HA_CREATE_INFO* info) override { inner().update_create_info(info); }

  // Maintenance.
  int analyze(THD* thd, HA_CHECK_OPT* options) override { return inner().ha_analyze(thd, options); }
  int optimize(THD* thd, HA_CHECK_OPT* options) override {
    return inner().ha_optimize(thd, options);
  }
  int check(THD* thd, HA_CHECK_OPT* options) override { return inner().ha_check(thd, options); }
  int repair(THD* thd, HA_CHECK_OPT* options) override { return inner().ha_repair(thd, options); }
  int check_for_upgrade(HA_CHECK_OPT* options) override {
    return inner().ha_check_for_upgrade(options);
  }
  int disable_indexes(key_map keys, bool persist) override {
    return inner().ha_disable_indexes(keys, persist);
  }
  int enable_indexes(key_map keys, bool persist) override {
    return inner().ha_enable_indexes(keys, persist);
  }

  // Foreign keys.
  bool referenced_by_foreign_key() const noexcept override {
    return inner().referenced_by_foreign_key();
  }
  bool can_switch_engines() override { return inner().can_switch_engines(); }
  int get_foreign_key_list(THD* thd, List<FOREIGN_KEY_INFO>* keys) override {
    return inner().get_foreign_key_list(thd, keys);
  }
  int get_parent_foreign_key_list(THD* thd, List<FOREIGN_KEY_INFO>* keys) override {
    return inner().get_parent_foreign_key_list(thd, keys);
  }

  // DDL.
  int create(const char* path, TABLE* form, HA_CREATE_INFO* info) override {
    return inner().ha_create(path, form, info);
  }
  int truncate() override { return inner().ha_truncate(); }
  ulonglong table_version() const override { return inner().table_version(); }
  alter_table_operations alter_table_flags(alter_table_operations flags) override {
    return inner().alter_table_flags(flags);
  }
  bool check_if_incompatible_data(HA_CREATE_INFO* info, uint changes) override {
    return inner().check_if_incompatible_data(info, changes);
  }
  bool can_convert_nocopy(const Field& field, const Column_definition& altered) const override {
    return inner().can_convert_nocopy(field, altered);
  }
  Compare_keys compare_key_parts(const Field& field, const Column_definition& altered,
                                 const KEY_PART_INFO& old_part,
                                 const KEY_PART_INFO& new_part) const override {
    return inner().compare_key_parts(field, altered, old_part, new_part);
  }
  enum_alter_inplace_result check_if_supported_inplace_alter(TABLE* altered,
                                                             Alter_inplace_info* alter) override {
    return inner().check_if_supported_inplace_alter(altered, alter);
  }
  bool prepare_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter) override {
    return inner().ha_prepare_inplace_alter_table(altered, alter);
  }
  bool inplace_alter_table(TABLE* altered, Alter_inplace_info* alter) override {
    return inner().ha_inplace_alter_table(altered, alter);
  }
  bool commit_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter, bool commit) override {
    return inner().ha_commit_inplace_alter_table(altered, alter, commit);
  }
  int create_partitioning_metadata(const char* path, const char* old_path, chf_create_flags action,
                                   bool ignore_delete_error) override {
    return inner().ha_create_partitioning_metadata(path, old_path, action, ignore_delete_error);
  }
  int change_partitions(HA_CREATE_INFO* info, const char* path, ulonglong* copied,
                        ulonglong* deleted, const uchar* frm, size_t frm_bytes) override {
    return inner().ha_change_partitions(info, path, copied, deleted, frm, frm_bytes);
  }
  int drop_partitions(const char* path) override { return inner().ha_drop_partitions(path); }
  int rename_partitions(const char* path) override { return inner().ha_rename_partitions(path); }

 protected:
  // The two steps of a subclass's clone(). The first returns null after an error. The second is for
  // a new handler around that result.
  handler* CloneInner(const char* path, MEM_ROOT* memory);
  int OpenAsCloneOf(const ForwardingHandler& original, const char* path, MEM_ROOT* memory);
  int GenerateAutoIncrement(const uchar* record);
  // As write_row, for a record whose AUTO_INCREMENT value has been generated.
  int InsertIntoInner(const uchar* record);
  // Gives the table its own handler back, for the rest of a statement that has locked it. This
  // object is then never used or destroyed, so it must own no memory any more.
  void StepAside();

 private:
  List<String>* partitions_to_open_ = nullptr;
  bool inner_is_open_ = false;
};

// The index reads of a handler, without the counting that the server does around them.
struct IndexReads : handler {
  using handler::index_first;
  using handler::index_last;
  using handler::index_next;
  using handler::index_next_same;
  using handler::index_prev;
  using handler::index_read_map;
};

// The handler of one partition, if `whole` is ha_partition, and otherwise `whole` itself.
handler& HandlerOfPartition(handler& whole, std::uint32_t partition);

}  // namespace coldbase::mariadb

#pragma once

#include <memory>
#include <optional>

#include "base/guard.h"
#include "mariadb/session.h"
#include "mariadb/tiered/hot_cursor.h"
#include "mariadb/tiered/hot_writer.h"
#include "mariadb/workarounds/forwarding_handler.h"
#include "table/tiered/tier_ddl.h"

namespace coldbase::mariadb {

// The server's handle on one open tiered table. It owns InnoDB's handler, or ha_partition, and adds
// the cold rows. Its methods are spread over this folder by topic.
class TieredHandler final : public ForwardingHandler {
 public:
  TieredHandler(Engine& engine, handler* inner, TABLE_SHARE* share, db::TierId tier)
      : ForwardingHandler(inner, share), engine_(engine), tier_id_(tier) {}

  // Returns null if the table is not tiered.
  static TieredHandler* Of(const TABLE& table) { return dynamic_cast<TieredHandler*>(table.file); }

  // For a move. The table must be locked.
  const std::shared_ptr<table::Tier>& tier() const { return parts_->tier; }
  Status Attach();
  // Returns false if no live cold row has that position, or another transaction is in the way.
  Result<bool> Promote(const uchar* position);

  // statements.cc
  int open(const char* path, int mode, uint flags) override;
  int close() override;
  handler* clone(const char* path, MEM_ROOT* memory) override;
  THR_LOCK_DATA** store_lock(THD* thd, THR_LOCK_DATA** to, thr_lock_type type) override;
  int external_lock(THD* thd, int type) override;
  int start_stmt(THD* thd, thr_lock_type type) override;
  int reset() override;
  int extra(ha_extra_function hint) override;
  int extra_opt(ha_extra_function hint, ulong argument) override;
  void print_error(int error, myf flags) override;

  // reads.cc
  int rnd_init(bool scan) override;
  int rnd_end() override { return index_end(); }
  int rnd_next(uchar* record) override;
  int rnd_pos(uchar* record, uchar* position) override;
  int rnd_pos_by_record(uchar* record) override;
  void position(const uchar* record) override;
  int index_init(uint key, bool sorted) override;
  int index_end() override;
  int index_read_map(uchar* record, const uchar* key, key_part_map parts,
                     ha_rkey_function find) override;
  int index_read_last_map(uchar* record, const uchar* key, key_part_map parts) override {
    return index_read_map(record, key, parts, HA_READ_PREFIX_LAST);
  }
  int index_first(uchar* record) override;
  int index_last(uchar* record) override;
  int index_next(uchar* record) override;
  int index_prev(uchar* record) override;
  int index_next_same(uchar* record, const uchar* key, uint key_bytes) override;
  int read_range_first(const key_range* low, const key_range* high, bool equal,
                       bool sorted) override;
  int read_range_next() override;
  int calculate_checksum() override;
  void unlock_row() override;
  void try_semi_consistent_read(bool allow) override;
  bool was_semi_consistent_read() override;

  // writes.cc
  int write_row(const uchar* record) override;
  int update_row(const uchar* before, const uchar* after) override;
  int delete_row(const uchar* record) override;
  void get_auto_increment(ulonglong offset, ulonglong step, ulonglong wanted, ulonglong* first,
                          ulonglong* reserved) override;

  // statistics.cc
  int info(uint what) override;
  ha_rows records_in_range(uint key, const key_range* low, const key_range* high,
                           page_range* pages) override;
  ha_rows estimate_rows_upper_bound() override;
  int check(THD* thd, HA_CHECK_OPT* options) override;

  // alter.cc
  void update_create_info(HA_CREATE_INFO* info) override;
  enum_alter_inplace_result check_if_supported_inplace_alter(TABLE* altered,
                                                             Alter_inplace_info* alter) override;
  bool inplace_alter_table(TABLE* altered, Alter_inplace_info* alter) override;
  bool commit_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter, bool commit) override;
  int truncate() override;

 private:
  struct Parts {
    Parts(Engine& engine, TABLE& table, handler& inner, std::shared_ptr<table::Tier> shared,
          const std::shared_ptr<const table::Layout>& layout);

    // UNINSTALL must not end the engine while the table is open.
    const std::unique_ptr<st_plugin_int, void (*)(plugin_ref)> plugin;
    const std::shared_ptr<table::Tier> tier;
    ClientHost client;
    table::ColdView view;
    HotWriter hot_writer;
    HotCursor cursor;
    table::MergedReader reader;
    table::ColdWriter writer;
  };

  const table::Layout& layout() const { return parts_->view.layout(); }
  std::uint32_t IndexOf(uint key) const { return layout().mapping().index_of_key[key]; }

  // Runs `work`, which returns a Status. Returns 0 or a handler error code.
  template <typename Work>
  int Run(Work&& work) {
    const Status status = CatchExceptions(work);
    return status ? 0 : ErrorCodeOf(status.error());
  }

  // statements.cc
  int ErrorCodeOf(const Error& error);
  int BeginStatement(THD* thd, std::optional<db::LockMode> lock);
  void EndStatement();
  void ForbidBulkInsert(THD* thd);

  // reads.cc
  void OpenIndex(uint key, bool sorted);
  int Seek(table::Search search, uchar* record, int none);
  int Step(HotCursor::Step step, bool within_key, uchar* record);
  int FinishRead(const Result<bool>& found, int none);
  int FinishRangeRead(int error);
  void WritePosition(const uchar* record);

  // writes.cc
  template <typename Work>
  int RunWrite(Work work);
  Status CheckMayChangeColdRow();

  // alter.cc
  Result<table::TierDdl*> JoinDdl();
  Status BeginCopy();
  Result<bool> PrepareInPlace(TABLE& altered, Alter_inplace_info& alter);
  Status PrepareToUntier();
  // Returns whether the server needs the table's own handler for the rest of the statement.
  Result<bool> PreparePartitionChange();
  Status TruncatePartitions();

  Engine& engine_;
  const db::TierId tier_id_;
  std::unique_ptr<Parts> parts_;  // Null while the handler is closed.
  std::optional<Error> last_error_;
  std::uint64_t revision_of_key_statistics_ = 0;

  // The rest is about the current statement.
  std::optional<db::LockMode> stored_lock_;  // What InnoDB takes on each row that it reads.
  bool skip_locked_ = false;
  bool in_statement_ = false;
  bool restores_unique_checks_ = false;
  bool promotes_into_gaps_ = false;
  bool locks_whole_ranges_ = false;
  bool resolves_duplicates_ = false;  // It is a REPLACE or an upsert.
  bool ordered_ = true;
  bool scan_started_ = false;
  bool searches_key_ = false;
  bool may_change_row_ = false;
  uint duplicate_key_ = MAX_KEY;                     // Unless InnoDB knows it.
  Session::Statement* copying_statement_ = nullptr;  // Set while an ALTER copies the table.
};

}  // namespace coldbase::mariadb

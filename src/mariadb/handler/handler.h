#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mariadb/ddl/table_binding.h"
#include "mariadb/errors.h"
#include "mariadb/handler/range_batch.h"
#include "mariadb/pushdown/pushdown.h"
#include "mariadb/server.h"
#include "mariadb/session.h"
#include "mariadb/table/table_host.h"
#include "table/table_handle.h"

namespace coldbase::mariadb {

// The server's handle on one open table. It converts the server's calls, and delegates them to a
// table::TableHandle. Its methods are spread over this folder by topic.
class Handler final : public CostedHandler {
 public:
  Handler(Engine& engine, TABLE_SHARE* share)
      : CostedHandler(engine.hton, share), engine_(engine), binding_(engine) {}

  // capabilities.cc
  Table_flags table_flags() const override;
  ulong index_flags(uint key, uint part, bool all_parts) const override;
  const char* index_type(uint /*key*/) override { return "LSM"; }
  uint max_supported_keys() const override { return MAX_KEY; }
  uint max_supported_key_length() const override;
  uint max_supported_key_part_length() const override;
  uint lock_count() const override { return 0; }
  uint8 table_cache_type() override { return HA_CACHE_TBL_NOCACHE; }
  const key_map* keys_to_use_for_scanning() override;

  // ddl.cc
  int create(const char* path, TABLE* form, HA_CREATE_INFO* info) override;
  int rename_table(const char* from, const char* to) override;
  int delete_table(const char* path) override;
  int truncate() override;
  int discover_check_version() override;

  // lifecycle.cc
  int open(const char* path, int mode, uint flags) override;
  int close() override;
  handler* clone(const char* path, MEM_ROOT* memory) override;
  void print_error(int error, myf flags) override;

  // statements.cc
  THR_LOCK_DATA** store_lock(THD* thd, THR_LOCK_DATA** to, thr_lock_type type) override;
  int external_lock(THD* thd, int type) override;
  int start_stmt(THD* thd, thr_lock_type type) override;
  int reset() override;

  // reads.cc
  int rnd_init(bool scan) override;
  int rnd_next(uchar* record) override;
  int rnd_end() override { return index_end(); }
  int rnd_pos(uchar* record, uchar* position) override;
  int index_init(uint key, bool sorted) override;
  int index_end() override;
  int index_read_map(uchar* record, const uchar* key, key_part_map parts,
                     ha_rkey_function find) override;
  int index_read_last_map(uchar* record, const uchar* key, key_part_map parts) override;
  int index_first(uchar* record) override;
  int index_last(uchar* record) override;
  int index_next(uchar* record) override { return rnd_next(record); }
  int index_prev(uchar* record) override;
  int index_next_same(uchar* record, const uchar* key, uint key_bytes) override;
  int read_range_first(const key_range* low, const key_range* high, bool equal,
                       bool sorted) override;
  int read_range_next() override;
  int prepare_range_scan(const key_range* low, const key_range* high) override;
  int prepare_index_key_scan_map(const uchar* key, key_part_map parts) override;
  int calculate_checksum() override;
  void unlock_row() override { handle_->reader().RejectRow(); }
  void try_semi_consistent_read(bool allow) override {
    handle_->reader().AllowSemiConsistentReads(allow);
  }
  bool was_semi_consistent_read() override { return handle_->reader().read_semi_consistently(); }

  // multi_range.cc
  ha_rows multi_range_read_info(uint key, uint ranges, uint rows, uint key_parts,
                                uint* buffer_bytes, uint* flags, Cost_estimate* cost) override;
  int multi_range_read_init(RANGE_SEQ_IF* sequence, void* argument, uint ranges, uint mode,
                            HANDLER_BUFFER* buffer) override;
  int multi_range_read_next(range_id_t* range) override;

  // positions.cc
  void position(const uchar* record) override;
  int cmp_ref(const uchar* left, const uchar* right) override;

  // writes.cc
  int write_row(const uchar* record) override;
  int update_row(const uchar* old_record, const uchar* new_record) override;
  int delete_row(const uchar* record) override;
  int rnd_pos_by_record(uchar* record) override;
  int extra(ha_extra_function hint) override;
  void start_bulk_insert(ha_rows rows, uint flags) override;
  int end_bulk_insert() override;

  // auto_increment.cc
  bool need_info_for_auto_inc() override;
  void get_auto_increment(ulonglong offset, ulonglong step, ulonglong wanted, ulonglong* first,
                          ulonglong* reserved) override;

  // statistics.cc
  int info(uint what) override;
  void update_create_info(HA_CREATE_INFO* create_info) override;
  ha_rows records_in_range(uint key, const key_range* low, const key_range* high,
                           page_range* pages) override;
  ha_rows estimate_rows_upper_bound() override;

  // maintenance.cc
  int analyze(THD* thd, HA_CHECK_OPT* options) override;
  int optimize(THD* thd, HA_CHECK_OPT* options) override;
  int check(THD* thd, HA_CHECK_OPT* options) override;

  // alter.cc
  enum_alter_inplace_result check_if_supported_inplace_alter(TABLE* altered,
                                                             Alter_inplace_info* alter) override;
  bool check_if_incompatible_data(HA_CREATE_INFO* info, uint changes) override;
  bool can_convert_nocopy(const Field& field, const Column_definition& altered) const override;
  bool prepare_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter) override;
  bool inplace_alter_table(TABLE* altered, Alter_inplace_info* alter) override;
  bool commit_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter, bool commit) override;

 private:
  const table::TableLocation& location() const { return binding_.location(); }
  // The database that has the table. For a link, that is the other namespace.
  db::Database& database() const { return *location().database; }
  const table::Layout& layout() const { return handle_->layout(); }
  bool unordered() const { return handle_ && !layout().capabilities().ordered_keys; }
  // The index that holds this key of the server's. MAX_KEY gives the primary index.
  std::uint32_t IndexOf(uint key) const {
    return key == MAX_KEY ? 0 : layout().mapping().index_of_key[key];
  }
  // Null if the connection has not used the engine yet.
  Session* FindSession() const { return Session::Find(engine_, ha_thd()); }
  db::Transaction& TransactionOf(Session& session) const {
    return session.TransactionIn(database());
  }

  // Runs `work`, which takes the session and returns a Status. Returns 0 or a handler error code.
  template <typename Work>
  int Run(Work&& work) {
    const Status status = CatchExceptions([&] {
      Session& session = Session::Of(engine_, ha_thd());
      return session.Try([&] { return work(session); });
    });
    if (status) return 0;
    if (status.Is(ErrorCode::kTableChanged) && handle_) table->mark_table_for_reopen();
    return ToHandlerError(engine_, ha_thd(), status.error());
  }

  // lifecycle.cc
  Result<std::shared_ptr<const table::Layout>> SharedLayout(const db::Table& stored);

  // statements.cc
  int BeginStatement(THD* thd, thr_lock_type type);

  // As Run, for a read whose Result says whether there was a row. If there was not, returns `none`.
  template <typename Work>
  int Read(table::RowReader& reader, int none, Work&& work);
  void UpdateWantedFieldsIfChanged();
  void UpdateWantedFields();
  int OpenReaders(std::uint32_t index);
  int FinishRangeRead(int error);
  // Gives the reader the query's filter and aggregates, if it can use them. Call it before a scan.
  void PushDown();
  void ForgetPushdowns();

  // multi_range.cc
  bool BatchesRanges() const;

  // writes.cc
  // Passes the status on. For a duplicate, it first notes which key the server is to name.
  Status NoteDuplicate(Session& session, Status status);

  // auto_increment.cc
  // One more than the record's AUTO_INCREMENT value, or zero.
  std::uint64_t NextAutoIncrement(const uchar* record) const;
  // For a partitioned table, MariaDB picks the AUTO_INCREMENT values itself, starting at the value
  // that info() reports. Servers that share a store must not pick the same ones. So the first of
  // these reserves the value that it returns, and the second takes the value that was picked.
  Result<std::uint64_t> AutoIncrementToReport(const db::Table& stored);
  Status TakeGeneratedAutoIncrement(const uchar* record);

  // statistics.cc
  void UpdateSizes(const db::Table& stored, bool for_display);
  void UpdateKeyStatistics(const db::Table& stored);

  // maintenance.cc
  int AdminResult(int error);

  // alter.cc
  // Reports the error of an in-place ALTER's phase, and returns whether there is one.
  bool FailsAlter(int error);
  // Before and after an ALTER copies the table, these refuse the copy if it would lose data.
  int CheckBeforeCopy();
  int CheckAfterCopy();

  Engine& engine_;
  TableBinding binding_;
  std::string path_;  // As the server gave it to open.
  std::optional<TableHost> host_;
  std::unique_ptr<table::TableHandle> handle_;  // Null while the handler is closed.
  bool cloned_ = false;
  key_map only_primary_key_{0};
  std::uint64_t rows_at_key_statistics_ = 0;

  // The rest is about the current statement.
  Session* session_ = nullptr;
  table::ReadMode mode_;
  std::vector<my_bitmap_map> last_read_set_;  // The read_set that the readers last got.
  // By index. Null where there is nothing to push down.
  std::map<std::uint32_t, std::unique_ptr<Pushdown>> pushdowns_;
  Pushdown* pushdown_ = nullptr;  // The entry of `pushdowns_` that the reader last got.
  // The server merge-sorts the rows of several partitions.
  bool merge_sorts_partitions_ = false;
  std::optional<RangeBatch> range_batch_;
  bool reads_join_keys_ = false;          // The ranges are those of batched key access.
  const key_range* range_end_ = nullptr;  // The upper bound, while read_range_first runs.
  // The row that replication has found differs from the before image in the row event.
  bool differs_from_event_ = false;
  std::optional<table::CopyCheck> copy_check_;  // Set while an ALTER copies the table.
  bool bulk_ = false;
  // The statement goes on after a duplicate key, as INSERT IGNORE does. It must learn of each
  // duplicate at once, so uniqueness checks cannot be deferred.
  bool handles_duplicates_ = false;
};

}  // namespace coldbase::mariadb

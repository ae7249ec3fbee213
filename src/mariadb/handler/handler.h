#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "mariadb/errors.h"
#include "mariadb/read/mapped_search.h"
#include "mariadb/read/row_reader.h"
#include "mariadb/server.h"
#include "mariadb/session.h"
#include "mariadb/table/row_encoder.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {

// The server's handle on one open table. Its methods are spread over this folder by topic.
class Handler final : public CostedHandler {
 public:
  Handler(handlerton* hton, TABLE_SHARE* share) : CostedHandler(hton, share) {}

  // capabilities.cc
  Table_flags table_flags() const override;
  ulong index_flags(uint key, uint part, bool all_parts) const override;
  const char* index_type(uint /*key*/) override { return "LSM"; }
  uint max_supported_keys() const override { return MAX_KEY; }
  uint max_supported_key_length() const override;
  uint max_supported_key_part_length() const override;
  uint lock_count() const override { return 0; }
  uint8 table_cache_type() override { return HA_CACHE_TBL_NOCACHE; }
  const key_map* keys_to_use_for_scanning() override { return &key_map_full; }

  // lifecycle.cc
  int create(const char* path, TABLE* form, HA_CREATE_INFO* info) override;
  int rename_table(const char* from, const char* to) override;
  int delete_table(const char* path) override;
  int open(const char* path, int mode, uint flags) override;
  int discover_check_version() override;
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
  void unlock_row() override { opened_->reader.RejectRow(); }
  void try_semi_consistent_read(bool allow) override { opened_->reader.AllowPeeking(allow); }
  bool was_semi_consistent_read() override { return opened_->reader.peeked(); }

  // positions.cc
  void position(const uchar* record) override;
  int cmp_ref(const uchar* left, const uchar* right) override;

  // writes.cc
  int write_row(const uchar* record) override;
  int update_row(const uchar* old_record, const uchar* new_record) override;
  int delete_row(const uchar* record) override;
  int rnd_pos_by_record(uchar* record) override;
  int truncate() override;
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

  // upkeep.cc
  int analyze(THD* thd, HA_CHECK_OPT* options) override;
  int optimize(THD* thd, HA_CHECK_OPT* options) override;
  int check(THD* thd, HA_CHECK_OPT* options) override;
  enum_alter_inplace_result check_if_supported_inplace_alter(TABLE* altered,
                                                             Alter_inplace_info* alter) override;
  bool check_if_incompatible_data(HA_CREATE_INFO* info, uint changes) override;
  bool commit_inplace_alter_table(TABLE* altered, Alter_inplace_info* alter, bool commit) override;

 private:
  // What an open handler has.
  struct Opened {
    Opened(const TABLE& table, std::shared_ptr<const TableLayout> shared, db::TableRef reference)
        : layout(std::move(shared)),
          ref(reference),
          encoder(table, *layout),
          old_encoder(table, *layout),
          reader(table, *layout, ref),
          fetcher(table, *layout, ref) {
      if (layout->unordered()) search.emplace(table, *layout, reader);
    }

    std::shared_ptr<const TableLayout> layout;
    db::TableRef ref;
    RowEncoder encoder;
    RowEncoder old_encoder;
    RowReader reader;                    // For scans and index reads.
    RowReader fetcher;                   // For rows by position, which may come in between.
    std::optional<MappedSearch> search;  // Stands before the reader, for a key without order.
  };

  // Runs `work`, which takes the session and returns a Status, and gives a handler error.
  template <typename Work>
  int Run(Work&& work) {
    const Status status = Guarded([&] {
      Session& session = Session::Of(ha_thd());
      return session.Try([&] { return work(session); });
    });
    if (status) return 0;
    if (status.Is(ErrorCode::kTableChanged) && opened_) table->mark_table_for_reopen();
    return ToHandlerError(ha_thd(), status.error());
  }
  // As Run, for a read whose Result says whether there was a row; `none` is the error if not.
  template <typename Work>
  int Read(RowReader& reader, int none, Work&& work);
  // Takes note of how a change of one row went, and passes that on.
  Status Changed(Session& session, Status status);
  int AdminResult(int error);
  int FoundInRange(int error);
  int OpenReaders(std::uint32_t index);
  // Comes before the reader starts a walk.
  void PushDown();
  std::size_t PartCount(uint key, key_part_map parts) const;
  // Of the keys in a range of that index. Empty for no bound.
  std::string BoundOf(uint key, const key_range* end) const;
  bool unordered() const { return opened_ && opened_->layout->unordered(); }
  uint PositionBytes() const;
  void ForgetPushdowns();
  int BeginStatement(THD* thd, thr_lock_type type);
  Status Open(const TableName& name);
  Status PrepareToAlter(Session& session);
  // Before and after an ALTER copies a CELLS table, these refuse it if cells would be lost.
  int BeginCellCopy();
  int FinishCellCopy();
  db::Transaction& TransactionOf(Session& session) const {
    return session.TransactionIn(*database_);
  }
  // kReadOnly for a link, and as CheckMayWrite.
  Status CheckWritable() const;

  Result<std::shared_ptr<const TableLayout>> SharedLayout(const db::Table& stored);
  // The newest state of the table that this server knows. No network.
  Result<std::shared_ptr<const db::Table>> Stored() const;
  void EncodePosition(std::string& key, const uchar* position) const;
  Status ShowDuplicate(db::Transaction& transaction);
  // For a CELLS table: sees to it that HBase will not hide a change behind a timestamp.
  Status OvertakeRow(format::Row row);
  template <typename Change>
  Status ChangeVisibly(Session& session, format::Row row, bool sets_timestamp,
                       const Change& change);
  Status CheckNotHidden(Session& session, format::Row row);
  // One more than the record's AUTO_INCREMENT value, or zero.
  std::uint64_t NextAutoIncrement(const uchar* record) const;
  // MariaDB picks a partitioned table's values itself. These keep servers from picking the same.
  Result<std::uint64_t> OfferAutoIncrement(const db::Table& stored);
  Status ClaimAutoIncrement(const uchar* record);
  void UpdateSizes(const db::Table& stored, bool for_display);
  void UpdateKeyStatistics(const db::Table& stored);

  std::unique_ptr<Opened> opened_;
  db::Database* database_ = nullptr;  // That has the table: for a link, the other namespace.
  Session* session_ = nullptr;        // Of the open readers.
  Access access_;
  bool cloned_ = false;
  bool partition_ = false;
  bool link_ = false;
  std::string path_;             // As the server gave it to open.
  std::string base_;             // The SQL table's stored name.
  std::uint64_t row_id_ = 0;     // The hidden key of the row last read.
  std::int64_t written_at_ = 0;  // Its newest cell's timestamp.
  std::string key_;
  std::string other_key_;

  // The statement's, by index. Null where there is nothing to push down.
  std::map<std::uint32_t, std::unique_ptr<Pushdown>> pushdowns_;
  bool merged_ = false;                   // The server merges this partition's rows with others'.
  const key_range* range_end_ = nullptr;  // Of the range that is being started.

  bool unlike_event_ = false;  // The row that replication has found is not as the primary had it.
  std::optional<std::uint64_t> copied_cells_;  // Their digest, while an ALTER copies them.
  bool bulk_ = false;
  bool handles_duplicates_ = false;  // The statement goes on after one, so it must hear at once.
  std::uint64_t rows_at_key_statistics_ = 0;
};

}  // namespace coldbase::mariadb

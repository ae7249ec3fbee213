#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/guard.h"
#include "db/transaction.h"
#include "mariadb/engine.h"
#include "mariadb/server.h"
#include "table/tiered/cold_locks.h"
#include "table/tiered/tier_ddl.h"

namespace coldbase::mariadb {

// The engine's part of one client connection: its transaction, and the state of its current
// statement.
class Session {
 public:
  // Of creates the connection's session on first use. Find returns null if there is none yet.
  static Session& Of(Engine& engine, THD* thd);
  static Session* Find(Engine& engine, THD* thd);
  static void Close(Engine& engine, THD* thd);

  explicit Session(Engine& engine, THD* thd);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Engine& engine() const { return engine_; }
  db::Database& database() const { return *engine_.database; }
  THD* thd() const { return thd_; }
  db::Transaction& transaction() { return transaction_; }
  // A link is a table that reads another namespace, through a Database of its own. Returns the
  // transaction to use with `target`, which is such a Database or the server's own.
  db::Transaction& TransactionIn(db::Database& target);

  // Enlists the engine in the statement and its transaction. Harmless to repeat.
  Status RegisterWithServer();
  // The server passes `all` as true for the whole transaction, and as false for one statement. With
  // autocommit, that statement is the whole transaction.
  Status Prepare(bool all, std::string xid);
  // For the server's commit_ordered hook. Records in memory that the prepared transaction commits.
  void DecideToCommit(bool all);
  Status Commit(bool all);
  Status RollBack(bool all);
  void PinSnapshot();
  // Writes what has been committed to these CELLS tables to HBase, or warns that it will be later.
  void ApplyToBaseTables(const std::vector<db::TableId>& tables);

  // Takes back what the statement has changed so far.
  void UndoStatement();

  // Runs `work`, which returns a Result, and turns an exception into an error. Once the store has
  // failed to answer, the rest of the statement fails at once instead of waiting for it again.
  template <typename Work>
  auto Try(Work&& work) -> decltype(work()) {
    if (StoreIsUnavailable()) [[unlikely]]
      return Fail(AsDefiniteFailure(last_error_));
    auto result = CatchExceptions(work);
    if (!result) [[unlikely]]
      Remember(result.error());
    return result;
  }
  // Sets last_error(). If the error is an outage, the rest of the statement fails at once.
  void Remember(const Error& error);
  bool StoreIsUnavailable() const { return outage_query_ == thd_->query_id; }
  const Error& last_error() const { return last_error_; }

  const db::LockWait& LockWait();

  // The statement may read this partition.
  void ExpectPartition(db::TableId table) { partitions_.push_back(table); }
  // If the statement expects many partitions, fetches their root blocks in one request instead of
  // one for each partition. Does so only once for each statement and index.
  Status PrefetchPartitions(std::uint32_t index);

  // The server's number for the key that had the last duplicate. It is kept here and not in the
  // handler, because the server may ask the handler of another partition for it.
  uint duplicate_key() const { return duplicate_key_; }
  void set_duplicate_key(uint key) { duplicate_key_ = key; }

  // Returns true only the first time in each statement, so that a warning is not repeated.
  bool FirstNote() { return std::exchange(noted_query_, thd_->query_id) != thd_->query_id; }

  // State that lasts for one statement.
  struct Statement {
    query_id_t query = -1;
    bool synced = false;  // It has read the journal to its end.
    // An error from a call that cannot report one. It is raised when the statement locks a table.
    std::optional<Error> refusal;
    // The server renames or drops a table with one call for each partition, but the engine handles
    // the whole table at once. To recognize the later calls, it keeps the two names of the last
    // rename, and the name and the result of the last drop.
    std::pair<std::string, std::string> last_rename;
    std::pair<std::string, Status> last_drop;
    std::optional<std::pair<db::PartitionPath, db::PartitionPath>> failed_rename;
    std::shared_ptr<std::string> partition_list;  // A copy of the newest .par file.
    // During a replicated RENAME, the server asks whether certain tables exist. These are the names
    // and the answers, in the order in which it asks. See sharing/replica_ddl.cc.
    std::vector<std::pair<std::string, bool>> existence;

    // For DDL on a tiered table.
    db::TierId altered_tier = 0;
    std::shared_ptr<table::TierDdl> tier_ddl;
    bool removes_mark = false;
    bool copy_is_tiered = false;
    // If InnoDB would have made the change in place: table::AlterRequest::old_fields.
    std::vector<std::uint32_t> in_place_fields;
    TABLE* copied_table = nullptr;
    bool copies_cold_row = false;  // The row that an ALTER is copying.
  };
  Statement& statement() {
    if (statement_.query != thd_->query_id) statement_ = {.query = thd_->query_id};
    return statement_;
  }

  // The statement's DDL transaction, or null. mariadb/ddl/statement.h begins and ends it.
  std::shared_ptr<db::DdlTransaction>& ddl() { return ddl_; }
  // Absent until the session first locks a cold row of a tiered table.
  std::optional<table::TransactionLocks>& cold_locks() { return cold_locks_; }
  // The rows that coldbase_pick has remembered for the next coldbase_move.
  struct Picks {
    query_id_t query = -1;
    const TABLE_SHARE* share = nullptr;  // Only to be compared, during that statement.
    std::string version;                 // Of the table's definition.
    std::vector<std::string> positions;
  };
  Picks& picks() { return picks_; }

  // Reads the journal to its end, once for each statement.
  Status CatchUp();

 private:
  bool InTransaction() const;
  void EndStatement();
  void EndLinked();
  // Runs `work`, which commits or prepares the transaction. The transaction ends even on failure.
  template <typename Work>
  Status RunCommitOrPrepare(Work work);
  Status FinishPrepared(bool commit);

  Engine& engine_;
  THD* const thd_;
  db::Transaction transaction_;
  std::optional<std::uint64_t> statement_savepoint_;
  std::optional<std::uint64_t> prepared_;
  std::vector<db::TableId> prepared_cells_;
  std::vector<db::TableId> partitions_;
  std::vector<std::uint32_t> prefetched_indexes_;
  Error last_error_;
  uint duplicate_key_ = MAX_KEY;
  query_id_t outage_query_ = -1;
  query_id_t noted_query_ = -1;
  Statement statement_;
  std::shared_ptr<db::DdlTransaction> ddl_;
  std::map<db::Database*, db::Transaction> linked_;
  std::optional<table::TransactionLocks> cold_locks_;
  Picks picks_;
};

}  // namespace coldbase::mariadb

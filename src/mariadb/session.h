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

namespace coldbase::mariadb {

// The engine's part of one client connection: its transaction, and how its statement is faring.
class Session {
 public:
  // Made on first use.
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
  // The transaction for that database, which may be one that a link reads.
  db::Transaction& TransactionIn(db::Database& target);

  // Enlists the engine in the statement and its transaction. Harmless to repeat.
  Status Join();
  // `all` is as the server passes it: false means the statement, which may be the transaction too.
  Status Prepare(bool all, std::string xid);
  // The server has fixed the prepared transaction's place among the commits.
  void DecideToCommit(bool all);
  Status Commit(bool all);
  Status RollBack(bool all);
  void PinSnapshot();
  // Writes what has been committed to these CELLS tables to HBase, or warns that it will be later.
  void ApplyToBaseTables(const std::vector<db::TableId>& tables);

  // Takes back what the statement has changed so far.
  void UndoStatement();

  // Runs `work`, which returns a Result, and keeps exceptions in. Once the store has failed to
  // answer, the rest of the statement fails at once instead of waiting for it again.
  template <typename Work>
  auto Try(Work&& work) -> decltype(work()) {
    if (StoreIsUnavailable()) [[unlikely]]
      return Fail(AsDefiniteFailure(last_error_));
    auto result = CatchExceptions(work);
    if (!result) [[unlikely]]
      Remember(result.error());
    return result;
  }
  void Remember(const Error& error);
  bool StoreIsUnavailable() const { return outage_query_ == thd_->query_id; }
  const Error& last_error() const { return last_error_; }

  const db::LockWait& LockWait();

  // The statement may read this partition.
  void ExpectPartition(db::TableId table) { partitions_.push_back(table); }
  // Spares many partitions a round trip each. Does its work once for each statement and index.
  Status PrefetchPartitions(std::uint32_t index);

  // The server's number of the key that the last duplicate was in. It may ask another partition.
  uint duplicate_key() const { return duplicate_key_; }
  void set_duplicate_key(uint key) { duplicate_key_ = key; }

  // True once for each statement.
  bool FirstNote() { return std::exchange(noted_query_, thd_->query_id) != thd_->query_id; }

  // Of the current statement.
  struct Statement {
    query_id_t query = -1;
    bool synced = false;           // It has read the journal to its end.
    std::optional<Error> refusal;  // Met where the server takes no error, and raised later.
    // The server calls the engine for each partition of a table. These are the names in the last
    // rename of a whole table, and the name and the result of the last drop of one.
    std::pair<std::string, std::string> last_rename;
    std::pair<std::string, Status> last_drop;
    std::optional<std::pair<db::PartitionPath, db::PartitionPath>> failed_rename;
    std::shared_ptr<std::string> partition_list;  // A copy of the newest .par file.
    // What a replicated RENAME is to be told of names, in the order in which it asks.
    std::vector<std::pair<std::string, bool>> existence;
  };
  Statement& statement() {
    if (statement_.query != thd_->query_id) statement_ = {.query = thd_->query_id};
    return statement_;
  }

  // The statement's DDL transaction, or null. mariadb/ddl/statement.h begins and ends it.
  std::shared_ptr<db::DdlTransaction>& ddl() { return ddl_; }
  // Reads the journal to its end, once for each statement.
  Status CatchUp();

 private:
  bool InTransaction() const;
  void EndStatement();
  void EndLinked();
  // Runs `work`, which ends the transaction.
  template <typename Work>
  Status Store(Work work);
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
};

}  // namespace coldbase::mariadb

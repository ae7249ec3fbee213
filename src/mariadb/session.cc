#include "mariadb/session.h"

#include <algorithm>
#include <memory>

#include "mariadb/disk_space.h"
#include "mariadb/errors.h"
#include "mariadb/variables.h"
#include "mariadb/workarounds/parallel_replication.h"
#include "mariadb/workarounds/snapshot_order.h"

namespace coldbase::mariadb {
namespace {

constexpr std::chrono::seconds kSnapshotTimeout(2);
constexpr std::size_t kPartitionsWorthPrefetching = 4;

}  // namespace

Session& Session::Of(Engine& engine, THD* thd) {
  Session* session = Find(engine, thd);
  if (session == nullptr) {
    session = std::make_unique<Session>(engine, thd).release();
    thd_set_ha_data(thd, engine.hton, session);
  }
  return *session;
}

Session* Session::Find(Engine& engine, THD* thd) {
  return static_cast<Session*>(thd_get_ha_data(thd, engine.hton));
}

void Session::Close(Engine& engine, THD* thd) {
  const std::unique_ptr<Session> session(Find(engine, thd));
  thd_set_ha_data(thd, engine.hton, nullptr);
}

Session::Session(Engine& engine, THD* thd)
    : engine_(engine), thd_(thd), transaction_(*engine.database) {
  transaction_.lock_wait().interrupted = [thd] { return thd->killed >= KILL_QUERY; };
  ReportWaits(thd, transaction_.lock_wait());
}

Session::~Session() {
  StopReportingWaits(thd_);
  // After XA PREPARE, a replication thread closes its session and applies other transactions.
  if (prepared_) database().prepared().Detach(*prepared_);
  if (ddl_) static_cast<void>(database().ddl().End(*ddl_));
}

db::Transaction& Session::TransactionIn(db::Database& target) {
  if (&target == engine_.database.get()) return transaction_;
  db::Transaction& linked = linked_.try_emplace(&target, target).first->second;
  linked.lock_wait() = LockWait();
  return linked;
}

Status Session::CatchUp() {
  if (!statement().synced) CB_TRY(database().SyncToRead());
  statement().synced = true;
  return {};
}

bool Session::InTransaction() const {
  return thd_test_options(thd_, OPTION_NOT_AUTOCOMMIT | OPTION_BEGIN) != 0;
}

Status Session::RegisterWithServer() {
  // A lone SELECT reads one snapshot, which is serializable as it is.
  if (thd_->tx_isolation == ISO_SERIALIZABLE &&
      (InTransaction() || thd_->lex->sql_command != SQLCOM_SELECT)) {
    return Fail(ErrorCode::kUnsupported,
                "SERIALIZABLE is not supported; use REPEATABLE READ with SELECT ... FOR UPDATE");
  }
  trans_register_ha(thd_, false, engine_.hton, 0);
  if (InTransaction()) trans_register_ha(thd_, true, engine_.hton, 0);
  if (!statement_savepoint_) statement_savepoint_ = transaction_.SetSavepoint();
  transaction_.set_just_synced(statement().synced);
  transaction_.set_commit_to_runs(CommitsToBlocks(thd_));
  LockWait();
  return {};
}

const db::LockWait& Session::LockWait() {
  transaction_.lock_wait().timeout = LockWaitTimeout(thd_);
  // During an ALTER the server already keeps other writers out, so row locks would gain nothing.
  transaction_.lock_wait().whole_tables =
      !TakesRowLocks(thd_) || thd_->lex->sql_command == SQLCOM_ALTER_TABLE;
  return transaction_.lock_wait();
}

// START TRANSACTION WITH CONSISTENT SNAPSHOT calls this even for a client that never reads an HBASE
// table, and the server blocks all commits meanwhile. So the wait for the store is short, and a
// failure is reported only when the snapshot is read.
void Session::PinSnapshot() {
  trans_register_ha(thd_, true, engine_.hton, 0);
  if (thd_->tx_isolation <= ISO_READ_COMMITTED) return;
  TakeInnodbSnapshot(thd_);
  transaction_.PinSnapshot(database().settings().NewDeadline().AtMost(kSnapshotTimeout));
}

Status Session::PrefetchPartitions(std::uint32_t index) {
  if (partitions_.size() < kPartitionsWorthPrefetching ||
      std::ranges::find(prefetched_indexes_, index) != prefetched_indexes_.end()) {
    return {};
  }
  prefetched_indexes_.push_back(index);
  return database().Prefetch(partitions_, index);
}

template <typename Work>
Status Session::RunCommitOrPrepare(Work work) {
  const char* const state = std::exchange(thd_->proc_info, "Storing changes in HBase");
  Status status = Try([this] { return CheckRoomForRows(engine_); });
  if (status) status = Try(work);
  thd_->proc_info = state;
  transaction_.RollBack();
  return status;
}

Status Session::Prepare(bool all, std::string xid) {
  if (!all && InTransaction()) return {};
  EndLinked();
  if (!transaction_.HasChanges()) return {};
  EndStatement();
  prepared_cells_ = transaction_.TablesWithBase();
  return RunCommitOrPrepare([&]() -> Status {
    CB_ASSIGN(prepared_,
              transaction_.Prepare(std::move(xid), thd_->transaction->xid_state.is_explicit_XA()));
    return {};
  });
}

void Session::DecideToCommit(bool all) {
  if (prepared_ && (all || !InTransaction())) database().prepared().Decide(*prepared_, true);
}

Status Session::FinishPrepared(bool commit) {
  db::PreparedSet& prepared = database().prepared();
  const std::uint64_t id = *std::exchange(prepared_, std::nullopt);
  prepared.Decide(id, commit);
  // After a crash, XA RECOVER must not list a transaction that is over, so the outcome is saved
  // locally first. If that fails, Finish still makes the outcome durable or returns an error.
  if (thd_->transaction->xid_state.is_explicit_XA()) static_cast<void>(prepared.Save());
  CB_TRY(prepared.Finish(id, database().settings().NewDeadline()));
  // A successful commit promises that the next transaction on any server sees it. If the journal
  // still lists the transaction as prepared, the outcome is only in the local file, and other
  // servers do not see it yet.
  const bool hidden_from_others =
      commit && database().shared() && database().Current()->prepared.Find(id) != nullptr;
  if (!hidden_from_others) return {};
  constexpr const char* kLater = "other servers will see the commit only once the store answers";
  // A replication thread, an XA coordinator and a statement that commits implicitly would all take
  // an error to mean a rollback, so they get a warning.
  if (thd_->slave_thread || thd_->transaction->xid_state.is_explicit_XA() ||
      (sql_command_flags[thd_->lex->sql_command] & CF_AUTO_COMMIT_TRANS) != 0) {
    Warn(thd_, kLater);
    return {};
  }
  return Fail(ErrorCode::kUnknownOutcome, kLater);
}

Status Session::Commit(bool all) {
  EndStatement();
  if (!all && InTransaction()) return {};
  EndLinked();
  if (!prepared_ && !transaction_.HasChanges()) {
    transaction_.RollBack();
    return {};
  }
  const std::vector<db::TableId> cells =
      prepared_ ? prepared_cells_ : transaction_.TablesWithBase();
  CB_TRY(prepared_ ? FinishPrepared(true)
                   : RunCommitOrPrepare([this] { return transaction_.Commit(); }));
  if (!cells.empty()) ApplyToBaseTables(cells);
  return {};
}

void Session::ApplyToBaseTables(const std::vector<db::TableId>& tables) {
  const char* const state = std::exchange(thd_->proc_info, "Writing cells to HBase");
  for (const db::TableId table : tables) {
    const Status applied = Try([&]() -> Status {
      if (database().prepared().overdue())
        return Fail(ErrorCode::kUnreachable, "the journal has not answered");
      return database().applier().Apply(table, transaction_.lock_wait().interrupted);
    });
    if (!applied)
      Warn(thd_, "the commit is stored, and will reach its HBase table later: " +
                     applied.error().message);
  }
  thd_->proc_info = state;
}

Status Session::RollBack(bool all) {
  const bool whole = all || !InTransaction();
  if (whole) {
    transaction_.RollBack();
    EndLinked();
  } else {
    UndoStatement();
  }
  EndStatement();
  return whole && prepared_ ? FinishPrepared(false) : Status();
}

void Session::UndoStatement() {
  if (statement_savepoint_) transaction_.RollBackTo(*statement_savepoint_);
}

void Session::EndStatement() {
  if (statement_savepoint_) transaction_.ReleaseSavepoint(*statement_savepoint_);
  statement_savepoint_.reset();
  partitions_.clear();
  prefetched_indexes_.clear();
  if (thd_->tx_isolation > ISO_READ_COMMITTED) return;
  transaction_.ReleaseSnapshot();
  for (auto& [target, linked] : linked_) linked.ReleaseSnapshot();
}

void Session::EndLinked() {
  for (auto& [target, linked] : linked_) linked.RollBack();
}

void Session::Remember(const Error& error) {
  last_error_ = error;
  if (error.code == ErrorCode::kUnreachable || error.code == ErrorCode::kUnknownOutcome) {
    outage_query_ = thd_->query_id;
  }
}

}  // namespace coldbase::mariadb

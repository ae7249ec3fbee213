// The start and end of each statement.
#include "base/heap_trimmer.h"
#include "mariadb/handler/handler.h"
#include "mariadb/history_replica/rows.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/table/refusals.h"
#include "mariadb/variables.h"

namespace coldbase::mariadb {

// Metadata locks and the engine's row locks already keep statements apart, so the engine asks for
// none of the server's table locks.
THR_LOCK_DATA** Handler::store_lock(THD* /*thd*/, THR_LOCK_DATA** to, thr_lock_type /*type*/) {
  return to;
}

int Handler::external_lock(THD* thd, int type) {
  if (type == F_UNLCK) return 0;
  const thr_lock_type wanted = table->reginfo.lock_type;
  return BeginStatement(thd, type == F_WRLCK && wanted < TL_FIRST_WRITE ? TL_WRITE : wanted);
}

int Handler::start_stmt(THD* thd, thr_lock_type type) { return BeginStatement(thd, type); }

int Handler::BeginStatement(THD* thd, thr_lock_type type) {
  return Run([&](Session& session) -> Status {
    ForgetPushdowns();
    session_ = &session;
    if (const auto& refusal = session.statement().refusal) return Fail(*refusal);
    if (!SkipsChanges(engine_, thd)) CB_TRY(RefuseOtherRowEnd(*thd, *table_share));
    CB_TRY(FilterRowEvents(session, *table));
    CB_TRY(CheckCommitIsLogged(thd, *table_share));
    // A replica that shares the store may see newer rows in this table, so running the statement
    // again there could give another result. Marking it unsafe makes binlog_format=MIXED log rows.
    thd->lex->set_stmt_unsafe(LEX::BINLOG_STMT_UNSAFE_SYSTEM_TABLE);
    // Parallel replication counts a transaction as done once its commit is decided, a moment before
    // the journal has the outcome and the rows become visible. A lookup by unique key waits for the
    // row lock meanwhile, but a scan could miss the rows. So append the decided outcomes first, for
    // a replicated change to a table with no primary key, and for any client of a history replica.
    if (thd->slave_thread ? layout().capabilities().hidden_key : IsHistoryReplica())
      CB_TRY(session.database().prepared().Apply(session.database().settings().NewDeadline()));
    db::Transaction& transaction = TransactionOf(session);
    const bool has_snapshots = layout().capabilities().immutable_blocks;
    const bool pinned = session.transaction().pinned();
    if (!cloned_) mode_ = ChooseReadMode(*thd, *table_share, type, pinned, has_snapshots);
    if (!has_snapshots && pinned && !mode_.lock && session.FirstNote()) {
      Warn(thd, Subject(*table_share) +
                    " has LAYOUT=CELLS, which has no snapshots, so this reads its newest rows");
    }
    if (layout().definition().base) {
      // Layers take precedence over the HBase table. Since this server last read the journal,
      // another server may have written newer cells, which an old layer would hide. So if the table
      // has unapplied layers, read the journal again.
      const auto stored = location().Resolve();
      if (stored && !database().base_tables().UnappliedLayers(**stored, 0).empty())
        transaction.MarkStale();
    }
    handle_->reader().Resume(transaction, mode_);
    CB_TRY(session.RegisterWithServer());
    if (binding_.is_partition()) session.ExpectPartition(location().ref.id);
    // ALTER and TRUNCATE must wait for the table's prepared transactions. The server locks all
    // partitions before it changes any, so waiting here cannot fail with only some of them changed.
    const bool alters_or_truncates = Alters(*thd) || thd->lex->sql_command == SQLCOM_TRUNCATE;
    return alters_or_truncates && !SkipsChanges(engine_, thd)
               ? binding_.PrepareToAlter(session, *table)
               : Status();
  });
}

int Handler::reset() {
  ForgetPushdowns();
  copy_check_.reset();
  bulk_ = false;
  differs_from_event_ = false;
  handles_duplicates_ = false;
  if (handle_) {
    handle_->reader().ReleaseBlobs();
    handle_->position_reader().ReleaseBlobs();
  }
  // The transaction may stay open and idle. At its end it does this itself.
  PinEndOfHeap();
  return 0;
}

}  // namespace coldbase::mariadb

// The start and end of each statement.
#include "mariadb/handler/handler.h"
#include "mariadb/history_replica/rows.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/table/refusals.h"
#include "mariadb/variables.h"

namespace coldbase::mariadb {

// Metadata locks and the engine's row locks leave the server's table locks nothing to do.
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
    // A replica that ran the statement again could find other rows here: newer ones, if it shares
    // the store.
    thd->lex->set_stmt_unsafe(LEX::BINLOG_STMT_UNSAFE_SYSTEM_TABLE);
    // Parallel replication counts a transaction as done once its outcome is fixed, a moment before
    // its rows show. Only a look-up by a unique key would wait for them.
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
      // Another server's commit, still in a layer here, would hide what it has written since.
      const auto stored = location().Resolve();
      if (stored && !database().base_tables().UnappliedLayers(**stored, 0).empty())
        transaction.ForgetFreshness();
    }
    open_->reader().Resume(transaction, mode_);
    CB_TRY(session.Join());
    if (binding_.is_partition()) session.ExpectPartition(location().ref.id);
    // Here, so that every partition has waited before the first is changed.
    const bool reshapes = Alters(*thd) || thd->lex->sql_command == SQLCOM_TRUNCATE;
    return reshapes && !SkipsChanges(engine_, thd) ? binding_.PrepareToAlter(session, *table)
                                                   : Status();
  });
}

int Handler::reset() {
  ForgetPushdowns();
  copy_check_.reset();
  bulk_ = false;
  differs_from_event_ = false;
  handles_duplicates_ = false;
  if (open_) {
    open_->reader().ReleaseBlobs();
    open_->position_reader().ReleaseBlobs();
  }
  return 0;
}

}  // namespace coldbase::mariadb

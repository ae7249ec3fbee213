// The start and end of each statement.
#include "mariadb/ddl/cell_ddl.h"
#include "mariadb/ddl/online_copy.h"
#include "mariadb/ddl/shadow_guard.h"
#include "mariadb/disk_space.h"
#include "mariadb/engine.h"
#include "mariadb/handler/handler.h"
#include "mariadb/history_replica/rows.h"
#include "mariadb/read/access.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/replica.h"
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
    if (!SkipsChanges(thd)) CB_TRY(RefuseOtherRowEnd(*thd, *table_share));
    CB_TRY(FilterRowEvents(thd, *table));
    CB_TRY(CheckCommitIsLogged(thd, *table_share));
    // A replica that ran the statement again could find other rows here: newer ones, if it shares
    // the store.
    thd->lex->set_stmt_unsafe(LEX::BINLOG_STMT_UNSAFE_SYSTEM_TABLE);
    // Parallel replication counts a transaction as done once its outcome is fixed, a moment before
    // its rows show. Only a look-up by a unique key would wait for them.
    if (thd->slave_thread ? opened_->layout->has_hidden_key() : IsHistoryReplica())
      CB_TRY(TheDatabase().prepared().Apply(TheDatabase().storage().settings.NewDeadline()));
    db::Transaction& transaction = TransactionOf(session);
    const bool in_cells = opened_->layout->design() != nullptr;
    const bool pinned = session.transaction().pinned();
    if (!cloned_) access_ = ChooseAccess(*thd, *table_share, type, pinned, in_cells);
    if (in_cells && pinned && !access_.lock && session.FirstNote()) {
      Warn(thd, Subject(*table_share) +
                    " has LAYOUT=CELLS, which has no snapshots, so this reads its newest rows");
    }
    if (in_cells) {
      // Another server's commit, still in a layer here, would hide what it has written since.
      const auto stored = Stored();
      if (stored && !database_->storage().Unapplied(**stored, 0).empty())
        transaction.ForgetFreshness();
    }
    opened_->reader.Resume(transaction, access_);
    CB_TRY(session.Join());
    if (partition_) session.ExpectPartition(opened_->ref.id);
    // Here, so that every partition has waited before the first is changed.
    const bool reshapes = Alters(*thd) || thd->lex->sql_command == SQLCOM_TRUNCATE;
    return reshapes && !SkipsChanges(thd) ? PrepareToAlter(session) : Status();
  });
}

Status Handler::PrepareToAlter(Session& session) {
  const THD* thd = ha_thd();
  const bool leaves_engine = Alters(*thd) &&
                             (thd->lex->create_info.used_fields & HA_CREATE_USED_ENGINE) != 0 &&
                             thd->lex->create_info.db_type != ht;
  CB_TRY(leaves_engine ? CheckMayWrite(thd) : CheckWritable());
  if (Alters(*thd)) {
    CB_TRY(KeepWritersOut(ha_thd(), *table));
    // Under LOCK TABLES, the server locks the new table again once it is in place.
    if (!session.statement().renamed) CB_TRY(ReserveDiskSpaceFor(*table));
    RequireShadowFiles(ha_thd(), *table);
    // A link's definition follows its table's, and its own description does not.
    const auto own = link_ ? TheDatabase().storage().journal.Current()->Describe(base_) : nullptr;
    CB_TRY(session.LockName(base_, own ? own->version : VersionOf(*table_share)));
  }
  return database_->AwaitPrepared(opened_->ref.id, session.LockWait());
}

int Handler::BeginCellCopy() {
  if (copied_cells_ || !CopiesCellsAway(*ha_thd(), opened_->layout->design()) || link_) return 0;
  return Run([&](Session& session) -> Status {
    CB_ASSIGN(copied_cells_, CheckCopyLosesNoCells(session, opened_->ref.id, std::nullopt));
    return {};
  });
}

int Handler::FinishCellCopy() {
  const std::optional<std::uint64_t> before = std::exchange(copied_cells_, std::nullopt);
  if (!before) return 0;
  return Run([&](Session& session) -> Status {
    CB_TRY(CheckCopyLosesNoCells(session, opened_->ref.id, before));
    return {};
  });
}

Status Handler::CheckWritable() const {
  if (link_)
    return Fail(ErrorCode::kReadOnly, "a link is read-only; change the table that it names");
  return CheckMayWrite(ha_thd());
}

int Handler::reset() {
  ForgetPushdowns();
  copied_cells_.reset();
  bulk_ = false;
  unlike_event_ = false;
  handles_duplicates_ = false;
  if (opened_) {
    opened_->reader.Release();
    opened_->fetcher.Release();
  }
  return 0;
}

}  // namespace coldbase::mariadb

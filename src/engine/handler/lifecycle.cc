// A handler's life: DDL, opening, and the start and end of each statement.
#include "engine/ddl/create.h"
#include "engine/ddl/names.h"
#include "engine/engine.h"
#include "engine/handler/handler.h"
#include "engine/keeper/rows.h"
#include "engine/sharing/discovery.h"
#include "engine/sharing/links.h"
#include "engine/sharing/replica.h"
#include "engine/sharing/standing.h"
#include "engine/table/table_name.h"
#include "engine/variables.h"

namespace coldbase::engine {
namespace {

struct Share final : Handler_share {
  std::shared_ptr<const TableLayout> layout;
  std::shared_ptr<const db::TableDefinition> checked_against;
};

// Whether the statement copies or redefines its tables. The server then keeps writers out.
bool Alters(const THD& thd) {
  const enum_sql_command command = thd.lex->sql_command;
  return command == SQLCOM_ALTER_TABLE || command == SQLCOM_CREATE_INDEX ||
         command == SQLCOM_DROP_INDEX;
}

// As InnoDB decides it.
std::optional<db::LockMode> RowLock(const THD& thd, thr_lock_type type) {
  if (type >= TL_FIRST_WRITE) return db::LockMode::kExclusive;
  if (type == TL_READ_WITH_SHARED_LOCKS || type == TL_READ_SKIP_LOCKED)
    return db::LockMode::kShared;
  switch (thd.lex->sql_command) {
    case SQLCOM_INSERT_SELECT:
    case SQLCOM_REPLACE_SELECT:
    case SQLCOM_CREATE_TABLE:
    case SQLCOM_UPDATE:
      if (thd.tx_isolation <= ISO_READ_COMMITTED) return std::nullopt;
      return db::LockMode::kShared;
    case SQLCOM_INSERT:
    case SQLCOM_REPLACE:
    case SQLCOM_LOAD:
    case SQLCOM_UPDATE_MULTI:
    case SQLCOM_DELETE:
    case SQLCOM_DELETE_MULTI:
      return db::LockMode::kShared;
    default:
      return std::nullopt;
  }
}

// The server has drawn its conclusions from the engine's flags before it reads a table's options.
void ForgetKeyOrder(TABLE& table) {
  for (Field* field : std::span(table.field, table.s->fields)) {
    field->part_of_sortkey.clear_all();
    field->part_of_key.clear_all();
  }
}

Access ChooseAccess(const THD& thd, const TABLE_SHARE& share, thr_lock_type type, bool pinned,
                    bool in_cells) {
  const std::optional<db::LockMode> lock = RowLock(thd, type);
  // InnoDB, too, reads a pinned snapshot only for these.
  const enum_sql_command command = thd.lex->sql_command;
  pinned = pinned && (command == SQLCOM_SELECT || command == SQLCOM_CHECKSUM);
  // A temporary table may be younger than the snapshot, and nobody else changes it.
  const bool newest = lock || in_cells || Alters(thd) || share.tmp_table != NO_TMP_TABLE ||
                      (!HasSnapshots(share) && !pinned);
  return {.view = newest ? db::View::kNewest : db::View::kSnapshot,
          .lock = lock,
          .whole_rows = lock == db::LockMode::kExclusive,
          .skip_locked = type == TL_READ_SKIP_LOCKED || type == TL_WRITE_SKIP_LOCKED,
          .keeps_misses = thd.tx_isolation > ISO_READ_COMMITTED};
}

// The server words these failures itself, with no more than a number. The first error counts.
int RaiseNow(const Status& status) {
  if (status) return 0;
  Raise(status.error(), "");
  return HA_ERR_GENERIC;
}

}  // namespace

int Handler::create(const char* path, TABLE* form, HA_CREATE_INFO* info) {
  return RaiseNow(Guarded([&] { return CreateTable(ha_thd(), path, *form, *info); }));
}

int Handler::rename_table(const char* from, const char* to) {
  const Result<bool> renamed = Guarded([&] { return RenameTable(ha_thd(), from, to); });
  if (!renamed) return RaiseNow(Fail(renamed.error()));
  return *renamed ? 0 : HA_ERR_NO_SUCH_TABLE;
}

int Handler::delete_table(const char* path) {
  const Result<bool> dropped = Guarded([&] { return DropTable(ha_thd(), path); });
  if (!dropped) return RaiseNow(Fail(dropped.error()));
  return *dropped ? 0 : HA_ERR_NO_SUCH_TABLE;
}

int Handler::open(const char* path, int /*mode*/, uint /*flags*/) {
  return Run([&](Session& /*session*/) { return Open(TableName(path, TheDatabase().server())); });
}

// kTableChanged makes the server delete its files for the table, and discover it anew.
Status Handler::Open(const TableName& name) {
  partition_ = name.partition;
  link_ = table_share->connect_string.length > 0;
  base_ = name.base;
  CB_ASSIGN(const std::uint64_t current_at, CheckCurrent(ha_thd(), *table_share, base_));
  LinkTarget target{&TheDatabase(), name.stored};
  if (link_) {
    CB_ASSIGN(target, TheLinks().Find(
                          {table_share->connect_string.str, table_share->connect_string.length}));
  }
  database_ = target.database;
  auto found = database_->OpenTable(target.name);
  if (found.Is(ErrorCode::kNoSuchTable) && !TheEngine().embedded_remedy.empty()) {
    found.error().message += ". " + TheEngine().embedded_remedy;
  }
  CB_ASSIGN(auto stored, std::move(found));
  // The .frm file decides whether an instant ALTER has happened.
  if (stored->proposed && !TableLayout::Fits(*table, *stored->definition) &&
      TableLayout::Fits(*table, *stored->proposed)) {
    const auto adopted = database_->AdoptDefinition(*stored);
    if (adopted.Is(ErrorCode::kTableChanged))
      return Fail(ErrorCode::kUnreachable, "the table is just being changed; retry");
    if (!adopted) return Fail(adopted.error());
    stored = *adopted;
  }
  if (stored->design() != nullptr && !database_->storage().link) {
    return Fail(ErrorCode::kUnsupported,
                "reading a CELLS table from the embedded store is not supported; move it to HBase "
                "with `coldbase store copy`");
  }
  auto layout = SharedLayout(*stored);
  if (!layout) {
    // Another server may have replaced it this moment.
    CB_TRY(CheckCurrent(ha_thd(), *table_share, base_));
    return Fail(layout.error());
  }
  opened_ = std::make_unique<Opened>(
      *table, std::move(*layout),
      db::TableRef{stored->id, stored->defined_at, current_at, database_->server()});
  ref_length = PositionBytes();
  // A scan follows the primary key, so the server must find all rows before it changes that key.
  key_used_on_scan = table_share->primary_key;
  if (unordered()) ForgetKeyOrder(*table);
  stats.block_size = 16'384;
  UpdateKeyStatistics(*stored);
  return {};
}

// For a handler that the server is about to reuse. Of a partitioned table it asks only the first,
// which need not be open.
int Handler::discover_check_version() {
  const Status status = Guarded([&]() -> Status {
    if (!TheDatabase().crowded() && !link_) return {};
    if (base_.empty())
      base_ = TableName(table_share->normalized_path.str, TheDatabase().server()).base;
    const auto current = CheckCurrent(ha_thd(), *table_share, base_);
    if (current.Is(ErrorCode::kTableChanged)) return Fail(current.error());
    if (!current) {
      Session::Of(ha_thd()).statement().refusal = current.error();
      return {};
    }
    // The same definition may be another table's by now, as after an undrop.
    const bool replaced = opened_ && !Stored() &&
                          StandingIn(*TheDatabase().storage().journal.Current(), base_).description;
    return replaced ? db::TableChanged() : Status();
  });
  return status.Is(ErrorCode::kTableChanged) ? HA_ERR_TABLE_DEF_CHANGED : 0;
}

Result<std::shared_ptr<const TableLayout>> Handler::SharedLayout(const db::Table& stored) {
  lock_shared_ha_data();
  auto layout = Guarded([&]() -> Result<std::shared_ptr<const TableLayout>> {
    if (get_ha_share_ptr() == nullptr) set_ha_share_ptr(std::make_unique<Share>().release());
    auto& share = static_cast<Share&>(*get_ha_share_ptr());
    if (share.checked_against != stored.definition) {
      CB_ASSIGN(TableLayout built, TableLayout::Stored(*table, *stored.definition));
      share.layout = std::make_shared<const TableLayout>(std::move(built));
      share.checked_against = stored.definition;
    }
    return share.layout;
  });
  unlock_shared_ha_data();
  return layout;
}

Result<std::shared_ptr<const db::Table>> Handler::Stored() const {
  const db::Snapshot state = database_->storage().journal.Current();
  CB_TRY(state->Resolve(opened_->ref));
  return *state->tables.Find(opened_->ref.id);
}

int Handler::close() {
  opened_.reset();
  return 0;
}

handler* Handler::clone(const char* path, MEM_ROOT* memory) {
  auto* copy = static_cast<Handler*>(handler::clone(path, memory));
  if (copy != nullptr) {
    copy->access_ = access_;
    // A clone may be how the server checks a unique key, which no lock must hide a row from.
    copy->access_.skip_locked = false;
    copy->cloned_ = true;
  }
  return copy;
}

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
    // A link's definition follows its table's, and its own description does not.
    const auto own = link_ ? TheDatabase().storage().journal.Current()->Describe(base_) : nullptr;
    CB_TRY(session.Fence(base_, own ? own->version : VersionOf(*table_share)));
  }
  return database_->AwaitPrepared(opened_->ref.id, session.LockWait());
}

Status Handler::CheckWritable() const {
  if (link_)
    return Fail(ErrorCode::kReadOnly, "a link is read-only; change the table that it names");
  return CheckMayWrite(ha_thd());
}

int Handler::reset() {
  ForgetPushdowns();
  bulk_ = false;
  unlike_event_ = false;
  handles_duplicates_ = false;
  if (opened_) {
    opened_->reader.Release();
    opened_->fetcher.Release();
  }
  return 0;
}

void Handler::print_error(int error, myf flags) {
  if (error == HA_ERR_GENERIC && ha_thd()->is_error()) return;  // RaiseNow has said it all.
  const Session* session = Session::Find(ha_thd());
  if (error != kOwnError || session == nullptr) {
    handler::print_error(error, flags);
    return;
  }
  // The session's, because a partitioned table may ask another partition for the words.
  Raise(session->last_error(), Subject(*table_share), flags & ~(ME_WARNING | ME_NOTE));
}

}  // namespace coldbase::engine

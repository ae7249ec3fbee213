// A handler's life: DDL, opening, and the start and end of each statement.
#include "engine/ddl.h"
#include "engine/engine.h"
#include "engine/handler/handler.h"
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
  return Run([&](Session& /*session*/) -> Status {
    const TableName name(path, TheDatabase().server());
    partition_ = name.partition;
    CB_ASSIGN(auto stored, TheDatabase().OpenTable(name.stored));
    // The .frm file decides whether an instant ALTER has happened.
    if (stored->proposed && !TableLayout::Fits(*table, *stored->definition) &&
        TableLayout::Fits(*table, *stored->proposed)) {
      CB_ASSIGN(stored, TheDatabase().AdoptDefinition(*stored));
    }
    CB_ASSIGN(auto layout, SharedLayout(*stored));
    opened_ = std::make_unique<Opened>(*table, std::move(layout),
                                       db::TableRef{stored->id, stored->defined_at});
    ref_length = PositionBytes();
    // A scan follows the primary key, so the server must find all rows before it changes that key.
    key_used_on_scan = table_share->primary_key;
    if (unordered()) ForgetKeyOrder(*table);
    stats.block_size = 16'384;
    UpdateKeyStatistics(*stored);
    return {};
  });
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
  const db::Snapshot state = TheDatabase().storage().journal.Current();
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
    session_ = &session;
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
      if (stored && !TheDatabase().storage().Unapplied(**stored, 0).empty())
        session.transaction().ForgetFreshness();
    }
    opened_->reader.Resume(session.transaction(), access_);
    CB_TRY(session.Join());
    if (partition_) session.ExpectPartition(opened_->ref.id);
    // Here, so that every partition has waited before the first is changed.
    if (!Alters(*thd) && thd->lex->sql_command != SQLCOM_TRUNCATE) return {};
    return TheDatabase().AwaitPrepared(opened_->ref.id, session.LockWait());
  });
}

int Handler::reset() {
  bulk_ = false;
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

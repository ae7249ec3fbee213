// A handler's life: DDL, opening, and the start and end of each statement.
#include "engine/ddl.h"
#include "engine/engine.h"
#include "engine/handler/handler.h"
#include "engine/table/table_name.h"

namespace coldbase::engine {
namespace {

struct Share final : Handler_share {
  std::shared_ptr<const TableLayout> layout;
  std::shared_ptr<const db::TableDefinition> checked_against;
};

// As InnoDB decides it.
Access ChooseAccess(const THD& thd, thr_lock_type type) {
  const Access locking{db::View::kNewest, db::LockMode::kShared};
  if (type >= TL_FIRST_WRITE) return {db::View::kNewest, db::LockMode::kExclusive, true};
  if (type == TL_READ_WITH_SHARED_LOCKS || type == TL_READ_SKIP_LOCKED) return locking;
  switch (thd.lex->sql_command) {
    case SQLCOM_INSERT_SELECT:
    case SQLCOM_REPLACE_SELECT:
    case SQLCOM_CREATE_TABLE:
    case SQLCOM_UPDATE:
      return thd.tx_isolation <= ISO_READ_COMMITTED ? Access() : locking;
    case SQLCOM_INSERT:
    case SQLCOM_REPLACE:
    case SQLCOM_LOAD:
    case SQLCOM_UPDATE_MULTI:
    case SQLCOM_DELETE:
    case SQLCOM_DELETE_MULTI:
      return locking;
    case SQLCOM_ALTER_TABLE:
    case SQLCOM_CREATE_INDEX:
    case SQLCOM_DROP_INDEX:
    case SQLCOM_OPTIMIZE:
      return {db::View::kNewest};  // The server keeps writers out.
    default:
      return {};
  }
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
  return RaiseNow(Guarded([&] { return RenameTable(ha_thd(), from, to); }));
}

int Handler::delete_table(const char* path) {
  const Result<bool> dropped = Guarded([&] { return DropTable(ha_thd(), path); });
  if (!dropped) return RaiseNow(Fail(dropped.error()));
  return *dropped ? 0 : HA_ERR_NO_SUCH_TABLE;
}

int Handler::open(const char* path, int /*mode*/, uint /*flags*/) {
  return Run([&](Session& /*session*/) -> Status {
    const TableName name(path, TheDatabase().server());
    CB_ASSIGN(const auto stored, TheDatabase().OpenTable(name.stored));
    CB_ASSIGN(auto layout, SharedLayout(*stored));
    opened_ = std::make_unique<Opened>(*table, std::move(layout),
                                       db::TableRef{stored->id, stored->defined_at});
    ref_length = opened_->layout->has_hidden_key()
                     ? sizeof row_id_
                     : table->key_info[table_share->primary_key].key_length;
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
      CB_ASSIGN(TableLayout built, TableLayout::For(*table));
      CB_TRY(built.CheckAgainst(*stored.definition));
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
  return BeginStatement(thd, type == F_WRLCK ? TL_WRITE : table->reginfo.lock_type);
}

int Handler::start_stmt(THD* thd, thr_lock_type type) { return BeginStatement(thd, type); }

int Handler::BeginStatement(THD* thd, thr_lock_type type) {
  if (!cloned_) access_ = ChooseAccess(*thd, type);
  return Run([&](Session& session) {
    session_ = &session;
    opened_->reader.Resume(session.transaction(), access_);
    return session.Join();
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

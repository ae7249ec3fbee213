// Opening a tiered table, and the start and end of each statement.
#include <algorithm>
#include <span>

#include "mariadb/errors.h"
#include "mariadb/table/describe_table.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/table/table_name.h"
#include "mariadb/tiered/tiered_handler.h"
#include "mariadb/tiered/tiering.h"

namespace coldbase::mariadb {
namespace {

// The cold part must be read from a snapshot exactly when InnoDB reads the hot part from one. So
// this follows ha_innobase::store_lock.
bool InnodbLocksRows(const THD& thd, thr_lock_type type) {
  const enum_sql_command command = thd.lex->sql_command;
  if (command == SQLCOM_FLUSH && type == TL_READ_NO_INSERT)
    return thd.tx_isolation == ISO_SERIALIZABLE;
  const bool may_lock =
      ((type == TL_READ || type == TL_READ_HIGH_PRIORITY) && thd.in_lock_tables) ||
      type == TL_READ_WITH_SHARED_LOCKS || type == TL_READ_SKIP_LOCKED ||
      type == TL_READ_NO_INSERT || command != SQLCOM_SELECT;
  const bool reads_committed =
      thd.tx_isolation <= ISO_READ_COMMITTED && (type == TL_READ || type == TL_READ_NO_INSERT) &&
      (command == SQLCOM_INSERT_SELECT || command == SQLCOM_REPLACE_SELECT ||
       command == SQLCOM_UPDATE || command == SQLCOM_CREATE_TABLE);
  return may_lock && !reads_committed && command != SQLCOM_CHECKSUM &&
         command != SQLCOM_CREATE_SEQUENCE && (command != SQLCOM_ANALYZE || type != TL_READ) &&
         !InnodbAltersWithoutLocks(thd, type);
}

VisibleTier VisibleTierOf(const TABLE& table) {
  THD* const thd = table.in_use;
  const TierChoice choice = TierChoiceOf(thd);
  if (!choice.only_first) return choice.visible;
  const TABLE_LIST* first = thd->lex->query_tables;
  while (first != nullptr && first->derived != nullptr) first = first->next_global;
  const bool is_first = thd->in_sub_stmt == 0 && first != nullptr && first->table == &table;
  return is_first ? choice.visible : VisibleTier::kAll;
}

bool HasPrefixPart(const table::IndexMapping& index) {
  return std::ranges::any_of(index.parts, [](const auto& part) { return part.prefix_bytes != 0; });
}

}  // namespace

TieredHandler::Parts::Parts(Engine& engine, TABLE& table, handler& inner,
                            std::shared_ptr<table::Tier> shared,
                            const std::shared_ptr<const table::Layout>& layout)
    : plugin(ha_lock_engine(nullptr, engine.hton),
             [](plugin_ref own) { plugin_unlock(nullptr, own); }),
      tier(std::move(shared)),
      client(engine, table),
      view(*tier, layout, client),
      hot_writer(table, inner, client),
      cursor(table, inner, client, hot_writer, layout->mapping(), engine.savings),
      reader(view, cursor),
      writer(view, hot_writer) {}

namespace {

Result<std::shared_ptr<const table::Layout>> AttachTable(table::Tier& tier, const TABLE& table) {
  const TABLE_SHARE& share = *table.s;
  return tier.Attach(StoredName(share.db.str, share.table_name.str), VersionOf(share),
                     [&table] { return DescribeColdPart(table); });
}

}  // namespace

Status TieredHandler::Attach() {
  CB_TRY(AttachTable(*tier(), *table));
  return {};
}

int TieredHandler::open(const char* path, int mode, uint flags) {
  int error = Run([&]() -> Status {
    CB_ASSIGN(auto shared, engine_.tiering->tiers().Open(tier_id_));
    CB_ASSIGN(const auto cold_layout, AttachTable(*shared, *table));
    parts_ = std::make_unique<Parts>(engine_, *table, inner(), std::move(shared), cold_layout);
    return {};
  });
  if (error == 0) error = ForwardingHandler::open(path, mode, flags);
  if (error != 0) parts_.reset();
  return error;
}

int TieredHandler::close() {
  EndStatement();
  parts_.reset();
  return ForwardingHandler::close();
}

// The server takes the union of several ranges of the primary key with a clone for each.
handler* TieredHandler::clone(const char* path, MEM_ROOT* memory) {
  handler* const own = CloneInner(path, memory);
  if (own == nullptr) return nullptr;
  auto* const copy = new (memory) TieredHandler(engine_, own, table_share, tier_id_);
  const int error = copy == nullptr ? HA_ERR_OUT_OF_MEM : copy->OpenAsCloneOf(*this, path, memory);
  if (error == 0) {
    copy->stored_lock_ = parts_->view.mode().lock;
    copy->skip_locked_ = skip_locked_;
    copy->parts_->cursor.ForbidAggregates();
    return copy;
  }
  (copy == nullptr ? this : copy)->print_error(error, 0);
  own->ha_close();
  delete (copy == nullptr ? own : copy);
  return nullptr;
}

int TieredHandler::ErrorCodeOf(const Error& error) {
  if (const int own = parts_ ? parts_->client.TakeInnodbError() : 0; own != 0) return own;
  last_error_ = error;
  // The server's own messages for these do not say what is in the way.
  if (error.code == ErrorCode::kLockTimeout || error.code == ErrorCode::kConflict) return kOwnError;
  return ToHandlerError(engine_, ha_thd(), error);
}

void TieredHandler::print_error(int error, myf flags) {
  if (error == kOwnError && last_error_) {
    Raise(*last_error_, Subject(*table_share), flags & ~(ME_WARNING | ME_NOTE));
  } else if (!parts_ || (error == HA_ERR_FOUND_DUPP_KEY && duplicate_key_ != MAX_KEY)) {
    handler::print_error(error, flags);  // NOLINT(bugprone-parent-virtual-call)
  } else {
    ForwardingHandler::print_error(error, flags);
  }
}

THR_LOCK_DATA** TieredHandler::store_lock(THD* thd, THR_LOCK_DATA** to, thr_lock_type type) {
  if (type != TL_IGNORE) {
    stored_lock_.reset();
    if (InnodbLocksRows(*thd, type)) stored_lock_ = db::LockMode::kShared;
  }
  skip_locked_ = type == TL_READ_SKIP_LOCKED || type == TL_WRITE_SKIP_LOCKED;
  return ForwardingHandler::store_lock(thd, to, type);
}

// With both checks off, InnoDB loads an empty table in bulk: it locks the whole table, and an error
// rolls back the transaction. A table with cold rows is not empty.
void TieredHandler::ForbidBulkInsert(THD* thd) {
  constexpr ulonglong kUnchecked = OPTION_RELAXED_UNIQUE_CHECKS | OPTION_NO_FOREIGN_KEY_CHECKS;
  if ((thd->variables.option_bits & kUnchecked) != kUnchecked ||
      stored_lock_ != db::LockMode::kExclusive || parts_->view.part().summary->rows == 0) {
    return;
  }
  thd->variables.option_bits &= ~OPTION_RELAXED_UNIQUE_CHECKS;
  restores_unique_checks_ = true;
}

int TieredHandler::external_lock(THD* thd, int type) {
  EndStatement();
  if (type == F_UNLCK) return ForwardingHandler::external_lock(thd, type);
  if (type == F_WRLCK) stored_lock_ = db::LockMode::kExclusive;
  if (!stored_lock_ && thd->tx_isolation == ISO_SERIALIZABLE &&
      thd->in_multi_stmt_transaction_mode()) {
    stored_lock_ = db::LockMode::kShared;
  }
  in_statement_ = true;
  ForbidBulkInsert(thd);
  int error = ForwardingHandler::external_lock(thd, type);
  if (error == 0) {
    error = BeginStatement(thd, stored_lock_);
    if (error != 0) ForwardingHandler::external_lock(thd, F_UNLCK);
  }
  if (error != 0) EndStatement();
  return error;
}

int TieredHandler::start_stmt(THD* thd, thr_lock_type type) {
  EndStatement();
  in_statement_ = true;
  ForbidBulkInsert(thd);
  if (const int error = ForwardingHandler::start_stmt(thd, type); error != 0) return error;
  const bool reads_snapshot = thd->lex->sql_command == SQLCOM_SELECT && type == TL_READ &&
                              thd->tx_isolation != ISO_SERIALIZABLE;
  return BeginStatement(thd, reads_snapshot ? std::nullopt : stored_lock_);
}

int TieredHandler::BeginStatement(THD* thd, std::optional<db::LockMode> lock) {
  LEX& statement = *thd->lex;
  const bool latest = lock || thd->tx_isolation == ISO_READ_UNCOMMITTED;
  const bool locks_gaps = thd->tx_isolation > ISO_READ_COMMITTED;
  const bool exclusive = lock == db::LockMode::kExclusive;
  const VisibleTier visible = VisibleTierOf(*table);
  parts_->cursor.BeginStatement(visible);
  parts_->view.BeginStatement({.view = latest ? db::View::kNewest : db::View::kSnapshot,
                               .lock = lock,
                               .whole_rows = exclusive,
                               .skip_locked = skip_locked_,
                               .keeps_unmatched_locks = locks_gaps});
  promotes_into_gaps_ =
      exclusive && locks_gaps &&
      (statement.sql_command == SQLCOM_UPDATE || statement.sql_command == SQLCOM_UPDATE_MULTI);
  locks_whole_ranges_ =
      lock && locks_gaps && statement.first_select_lex()->limit_params.select_limit == nullptr;
  // A replica may have other rows cold, and so find rows in another order.
  if (thd->variables.binlog_format == BINLOG_FORMAT_MIXED)
    statement.set_stmt_unsafe(LEX::BINLOG_STMT_UNSAFE_SYSTEM_TABLE);

  if (visible == VisibleTier::kAll && !Alters(*thd)) [[likely]]
    return 0;
  bool needs_own_handler = false;
  const int error = Run([&]() -> Status {
    if (visible != VisibleTier::kAll) {
      if (!lock && statement.sql_command == SQLCOM_SELECT) return {};
      return Fail(ErrorCode::kUnsupported,
                  "only a SELECT that locks no rows can look at one tier; SET hbase_tier=ALL");
    }
    CB_ASSIGN(needs_own_handler, PreparePartitionChange());
    return {};
  });
  if (needs_own_handler) {
    EndStatement();
    parts_.reset();
    last_error_.reset();
    StepAside();
  }
  return error;
}

void TieredHandler::EndStatement() {
  if (!std::exchange(in_statement_, false)) return;
  if (std::exchange(restores_unique_checks_, false))
    ha_thd()->variables.option_bits |= OPTION_RELAXED_UNIQUE_CHECKS;
  copying_statement_ = nullptr;
  parts_->reader.Close();
  parts_->reader.AllowSemiConsistentReads(false);
  parts_->writer.EndStatement();
  parts_->hot_writer.EndStatement();
  parts_->cursor.EndStatement();
  parts_->view.EndStatement();
  parts_->client.EndStatement();
}

// Under LOCK TABLES, this is the only sign that a statement has ended.
int TieredHandler::reset() {
  EndStatement();
  skip_locked_ = resolves_duplicates_ = false;
  duplicate_key_ = MAX_KEY;
  last_error_.reset();
  if (parts_) parts_->reader.ReleaseBlobs();
  return ForwardingHandler::reset();
}

int TieredHandler::extra(ha_extra_function hint) {
  if (hint == HA_EXTRA_WRITE_CAN_REPLACE || hint == HA_EXTRA_INSERT_WITH_UPDATE)
    resolves_duplicates_ = true;
  if (hint == HA_EXTRA_NO_IGNORE_DUP_KEY) resolves_duplicates_ = false;
  return ForwardingHandler::extra(hint);
}

// The merge computes keys from whole fields, which an index of prefixes does not have.
int TieredHandler::extra_opt(ha_extra_function hint, ulong argument) {
  if (hint == HA_EXTRA_KEYREAD && HasPrefixPart(layout().mapping().indexes[IndexOf(argument)]))
    return 0;
  return ForwardingHandler::extra_opt(hint, argument);
}

}  // namespace coldbase::mariadb

#include "mariadb/tiered/private_transaction.h"

#include <utility>

#include "mariadb/workarounds/innodb_settings.h"

namespace coldbase::mariadb {
namespace {

using Attached = BackgroundSession::Attached;
using Mode = table::MoveTransaction::Mode;

constexpr std::size_t kMaxIdleSessions = 32;
// A commit waits for FLUSH TABLES WITH READ LOCK, and for the last stage of a backup.
constexpr ulong kCommitWaitSeconds = 60;
constexpr ulong kOpenWaitSeconds = 1;

// Does nothing if this version of InnoDB lacks the variable.
void SetToZero(THD* thd, const char* name) {
  sys_var* const variable = find_sys_var(thd, name, 0, true);
  if (variable == nullptr) return;
  set_var assignment(thd, OPT_SESSION, variable, &null_clex_str,
                     new (thd->mem_root) Item_int(thd, 0));
  if (assignment.check(thd) == 0) assignment.update(thd);
}

void EndPrivateStatement(THD* thd) {
  thd->get_stmt_da()->reset_diagnostics_area();
  thd->get_stmt_da()->clear_warning_info(thd->query_id);
  thd->lex->unit.cleanup();
  lex_end(thd->lex);
  thd->free_items();
  free_root(thd->mem_root, MYF(MY_KEEP_PREALLOC));
}

TABLE_LIST* NewTableList(THD* thd, const SqlName& named, thr_lock_type lock) {
  const auto& [database, name] = named;
  const LEX_CSTRING in_database{thd->strmake(database.data(), database.size()), database.size()};
  const LEX_CSTRING table_name{thd->strmake(name.data(), name.size()), name.size()};
  auto* const list = static_cast<TABLE_LIST*>(alloc_root(thd->mem_root, sizeof(TABLE_LIST)));
  if (list == nullptr) throw std::bad_alloc();
  list->init_one_table(&in_database, &table_name, nullptr, lock);
  list->required_type = TABLE_TYPE_NORMAL;
  return list;
}

enum_tx_isolation LevelOf(table::PrivateTransaction::Isolation isolation) {
  using Isolation = table::PrivateTransaction::Isolation;
  if (isolation == Isolation::kRepeatableRead) return ISO_REPEATABLE_READ;
  return isolation == Isolation::kReadCommitted ? ISO_READ_COMMITTED : ISO_READ_UNCOMMITTED;
}

}  // namespace

PrivateSession::PrivateSession() {
  const Attached attached(session);
  THD* const thd = session.thd();
  lex_start(thd);
  SetToZero(thd, "innodb_lock_wait_timeout");
  SetToZero(thd, "innodb_snapshot_isolation");
  thd->variables.option_bits &= ~(OPTION_RELAXED_UNIQUE_CHECKS | OPTION_NO_FOREIGN_KEY_CHECKS);
  EndPrivateStatement(thd);
}

PrivateSession::~PrivateSession() {
  const Attached attached(session);
  side.reset();
}

Result<HiddenTable::Share> PrivateSessions::SideShare() {
  const std::scoped_lock lock(mutex_);
  if (closed_) return Fail(ErrorCode::kInterrupted, "the server is shutting down");
  if (!share_) {
    CB_ASSIGN(share_, DefineSideTable(current_thd));
  }
  return share_;
}

Result<std::unique_ptr<HiddenTable>> PrivateSessions::OpenSideTable() {
  CB_ASSIGN(HiddenTable::Share share, SideShare());
  return HiddenTable::Open(current_thd, std::move(share));
}

Result<std::unique_ptr<PrivateSession>> PrivateSessions::Take() {
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    std::unique_ptr<PrivateSession> session = std::move(idle_.back());
    idle_.pop_back();
    return session;
  }
  auto made = std::make_unique<PrivateSession>();
  const Attached attached(made->session);
  lex_start(made->session.thd());
  auto hidden = OpenSideTable();
  EndPrivateStatement(made->session.thd());
  if (!hidden) return Fail(hidden.error());
  made->side.emplace(std::move(*hidden), made->last_error);
  return made;
}

void PrivateSessions::GiveBack(std::unique_ptr<PrivateSession> session) {
  const std::scoped_lock lock(mutex_);
  if (!closed_ && idle_.size() < kMaxIdleSessions) idle_.push_back(std::move(session));
}

Status PrivateSessions::CreateSideTable() {
  const std::scoped_lock creating(creating_);
  auto taken = Take();
  if (taken) GiveBack(std::move(*taken));
  if (!taken.Is(ErrorCode::kNoSuchTable)) return taken ? Status() : Fail(taken.error());
  const PrivateSession creator;
  const Attached attached(creator.session);
  lex_start(creator.session.thd());
  CB_ASSIGN(const HiddenTable::Share share, SideShare());
  Status created = HiddenTable::Create(creator.session.thd(), share);
  EndPrivateStatement(creator.session.thd());
  return created;
}

void PrivateSessions::Close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const auto idle = std::exchange(idle_, {});
  const auto share = std::exchange(share_, nullptr);
  lock.unlock();
}

InnodbTransaction::InnodbTransaction(PrivateSessions& sessions,
                                     std::unique_ptr<PrivateSession> session, Isolation isolation)
    : sessions_(sessions), session_(std::move(session)) {
  const Attached attached(this->session());
  lex_start(thd());
  thd()->lex->sql_command = SQLCOM_SELECT;
  thd()->set_query_id(next_query_id());
  thd()->set_time();
  thd()->tx_isolation = LevelOf(isolation);
  thd()->variables.option_bits |= OPTION_BEGIN;
}

InnodbTransaction::~InnodbTransaction() {
  {
    const Attached attached(session());
    trans_rollback_stmt(thd());
    close_thread_tables(thd());
    trans_rollback(thd());
    thd()->transaction_rollback_request = false;
    thd()->release_transactional_locks();
    EndPrivateStatement(thd());
  }
  sessions_.GiveBack(std::move(session_));
}

Failure InnodbTransaction::ServerFailure() {
  const Diagnostics_area& raised = *thd()->get_stmt_da();
  if (!raised.is_error()) return Fail(ErrorCode::kInternal, "the server failed without an error");
  const uint number = raised.sql_errno();
  Error error{ErrorCode::kRefused, raised.message()};
  if (number == ER_LOCK_WAIT_TIMEOUT || number == ER_LOCK_DEADLOCK)
    error = {ErrorCode::kLockTimeout, "DDL, LOCK TABLES or a backup is in the way; try again"};
  if (number == ER_NO_SUCH_TABLE) error.code = ErrorCode::kNoSuchTable;
  thd()->clear_error();
  return Fail(std::move(error));
}

Status InnodbTransaction::Commit() {
  const Attached attached(session());
  if (thd()->transaction_rollback_request) return InnodbFailure(HA_ERR_LOCK_DEADLOCK);
  thd()->variables.lock_wait_timeout = kCommitWaitSeconds;
  if (trans_commit_stmt(thd()) || trans_commit(thd())) return ServerFailure();
  SyncInnodbLog(thd());
  return {};
}

Result<TABLE*> InnodbTransaction::OpenTable(const SqlName& named, Mode mode,
                                            const SqlName* written) {
  const Attached attached(session());
  TABLE_LIST* const list =
      NewTableList(thd(), named, mode == Mode::kWrite ? TL_WRITE_SKIP_LOCKED : TL_READ);
  if (mode == Mode::kKeepWritersOut) list->mdl_request.set_type(MDL_SHARED_NO_WRITE);
  if (mode == Mode::kKeepAllOut) list->mdl_request.set_type(MDL_EXCLUSIVE);
  if (written != nullptr) list->next_global = NewTableList(thd(), *written, TL_WRITE);
  thd()->variables.lock_wait_timeout = kOpenWaitSeconds;
  if (open_and_lock_tables(thd(), list, false, 0)) return ServerFailure();
  for (TABLE_LIST* one = list; one != nullptr; one = one->next_global)
    one->table->use_all_columns();
  if (mode == Mode::kKeepAllOut) list->table->s->tdc->flush(thd(), true);
  return list->table;
}

Result<std::optional<std::string>> InnodbTransaction::Get(std::uint64_t group,
                                                          std::string_view name, Lock lock) {
  const Attached attached(session());
  return session_->side.value().Get(group, name, lock);
}

Status InnodbTransaction::Scan(std::uint64_t group, std::string_view from, const Visit& visit) {
  const Attached attached(session());
  return session_->side.value().Scan(group, from, visit);
}

Result<bool> InnodbTransaction::Insert(std::uint64_t group, std::string_view name,
                                       std::string_view value) {
  const Attached attached(session());
  return session_->side.value().Insert(group, name, value);
}

Status InnodbTransaction::Update(std::uint64_t group, std::string_view name,
                                 std::string_view value) {
  const Attached attached(session());
  return session_->side.value().Update(group, name, value);
}

Status InnodbTransaction::Delete(std::uint64_t group, std::string_view name) {
  const Attached attached(session());
  return session_->side.value().Delete(group, name);
}

}  // namespace coldbase::mariadb

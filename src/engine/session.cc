#include "engine/session.h"

#include <memory>

#include "engine/engine.h"
#include "engine/variables.h"

namespace coldbase::engine {

Session& Session::Of(THD* thd) {
  Session* session = Find(thd);
  if (session == nullptr) {
    session = std::make_unique<Session>(thd).release();
    thd_set_ha_data(thd, TheEngine().hton, session);
  }
  return *session;
}

Session* Session::Find(THD* thd) {
  return static_cast<Session*>(thd_get_ha_data(thd, TheEngine().hton));
}

void Session::Close(THD* thd) {
  const std::unique_ptr<Session> session(Find(thd));
  thd_set_ha_data(thd, TheEngine().hton, nullptr);
}

Session::Session(THD* thd) : thd_(thd), transaction_(TheDatabase()) {
  transaction_.lock_wait().interrupted = [thd] { return thd->killed >= ABORT_QUERY; };
}

bool Session::InTransaction() const {
  return thd_test_options(thd_, OPTION_NOT_AUTOCOMMIT | OPTION_BEGIN) != 0;
}

Status Session::Join() {
  // A lone SELECT reads one snapshot, which is serializable as it is.
  if (thd_->tx_isolation == ISO_SERIALIZABLE &&
      (InTransaction() || thd_->lex->sql_command != SQLCOM_SELECT)) {
    return Fail(ErrorCode::kUnsupported,
                "SERIALIZABLE is not supported; use REPEATABLE READ with SELECT ... FOR UPDATE");
  }
  trans_register_ha(thd_, false, TheEngine().hton, 0);
  if (InTransaction()) trans_register_ha(thd_, true, TheEngine().hton, 0);
  if (!statement_mark_) statement_mark_ = transaction_.Mark();
  transaction_.lock_wait().timeout = LockWaitTimeout(thd_);
  return {};
}

Status Session::Commit(bool all) {
  EndStatement();
  if (!all && InTransaction()) return {};
  if (!transaction_.HasChanges()) {
    transaction_.RollBack();
    return {};
  }
  Status status = Try([this] { return transaction_.Commit(); });
  transaction_.RollBack();
  return status;
}

void Session::RollBack(bool all) {
  if (all || !InTransaction()) {
    transaction_.RollBack();
  } else {
    UndoStatement();
  }
  EndStatement();
}

void Session::UndoStatement() {
  if (statement_mark_) transaction_.RollBackTo(*statement_mark_);
}

void Session::EndStatement() {
  if (statement_mark_) transaction_.ReleaseMark(*statement_mark_);
  statement_mark_.reset();
  if (thd_->tx_isolation <= ISO_READ_COMMITTED) transaction_.ReleaseSnapshot();
}

void Session::Remember(const Error& error) {
  last_error_ = error;
  if (error.code == ErrorCode::kUnreachable || error.code == ErrorCode::kUnknownOutcome) {
    outage_query_ = thd_->query_id;
  }
}

}  // namespace coldbase::engine

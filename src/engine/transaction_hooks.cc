#include "engine/transaction_hooks.h"

#include <cstring>

#include "engine/errors.h"
#include "engine/session.h"

namespace coldbase::engine {
namespace {

template <typename Work>
int Run(THD* thd, Work work) {
  const Status status = Guarded([&] { return work(Session::Of(thd)); });
  if (status) return 0;
  Raise(status.error(), "");
  return kOwnError;
}

std::uint64_t MarkIn(const void* savepoint) {
  std::uint64_t mark = 0;
  std::memcpy(&mark, savepoint, sizeof mark);
  return mark;
}

int Commit(handlerton* /*hton*/, THD* thd, bool all) {
  return Run(thd, [&](Session& session) { return session.Commit(all); });
}

int RollBack(handlerton* /*hton*/, THD* thd, bool all) {
  return Run(thd, [&](Session& session) {
    session.RollBack(all);
    return Status();
  });
}

int SetSavepoint(handlerton* /*hton*/, THD* thd, void* savepoint) {
  return Run(thd, [&](Session& session) {
    const std::uint64_t mark = session.transaction().Mark();
    std::memcpy(savepoint, &mark, sizeof mark);
    return Status();
  });
}

int RollBackToSavepoint(handlerton* /*hton*/, THD* thd, void* savepoint) {
  return Run(thd, [&](Session& session) {
    session.transaction().RollBackTo(MarkIn(savepoint));
    return Status();
  });
}

int ReleaseSavepoint(handlerton* /*hton*/, THD* thd, void* savepoint) {
  return Run(thd, [&](Session& session) {
    session.transaction().ReleaseMark(MarkIn(savepoint));
    return Status();
  });
}

int CloseConnection(handlerton* /*hton*/, THD* thd) {
  Session::Close(thd);
  return 0;
}

}  // namespace

void InstallTransactionHooks(handlerton& hton) {
  hton.commit = Commit;
  hton.rollback = RollBack;
  hton.savepoint_offset = sizeof(std::uint64_t);
  hton.savepoint_set = SetSavepoint;
  hton.savepoint_rollback = RollBackToSavepoint;
  hton.savepoint_release = ReleaseSavepoint;
  hton.close_connection = CloseConnection;
}

}  // namespace coldbase::engine

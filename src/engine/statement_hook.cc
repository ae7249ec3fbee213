// MariaDB has no plugin interface for this. But it tells its instrumentation what kind of statement
// it has parsed, if the instrumentation has asked to follow that statement. So we stand before the
// instrumentation, and ask whenever it does not.
#include "engine/statement_hook.h"

namespace coldbase::engine {
namespace {

PSI* instrumentation = nullptr;
void (*examiner)(THD*) = nullptr;
thread_local bool awaits_parser = false;

// Stands for a statement that only we follow, and only until it is parsed.
PSI_statement_locker* OurLocker() {
  static char tag = 0;
  return reinterpret_cast<PSI_statement_locker*>(&tag);
}

PSI_statement_locker* GetLocker(PSI_statement_locker_state* state, PSI_statement_key key,
                                const void* charset, PSI_sp_share* program) {
  PSI_statement_locker* locker =
      instrumentation->get_thread_statement_locker(state, key, charset, program);
  const THD* thd = current_thd;
  if (thd == nullptr || !thd->slave_thread || state != &thd->m_statement_state) return locker;
  awaits_parser = true;
  return locker != nullptr ? locker : OurLocker();
}

void StartStatement(PSI_statement_locker* locker, const char* database, uint bytes,
                    const char* file, uint line) {
  if (locker != OurLocker()) instrumentation->start_statement(locker, database, bytes, file, line);
}

void SetStatementText(PSI_statement_locker* locker, const char* text, uint bytes) {
  if (locker != OurLocker()) instrumentation->set_statement_text(locker, text, bytes);
}

PSI_digest_locker* StartDigest(PSI_statement_locker* locker) {
  return locker == OurLocker() ? nullptr : instrumentation->digest_start(locker);
}

PSI_statement_locker* RefineStatement(PSI_statement_locker* locker, PSI_statement_key key) {
  locker = locker == OurLocker() ? nullptr : instrumentation->refine_statement(locker, key);
  if (std::exchange(awaits_parser, false) && !current_thd->is_error()) examiner(current_thd);
  return locker;
}

}  // namespace

void HookReplicatedStatements(void (*examine)(THD*)) {
  if (instrumentation != nullptr) return;
  examiner = examine;
  instrumentation = PSI_server;
  static PSI hooked = *instrumentation;
  hooked.get_thread_statement_locker = GetLocker;
  hooked.start_statement = StartStatement;
  hooked.set_statement_text = SetStatementText;
  hooked.digest_start = StartDigest;
  hooked.refine_statement = RefineStatement;
  PSI_server = &hooked;
}

}  // namespace coldbase::engine

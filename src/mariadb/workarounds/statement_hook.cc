#include "mariadb/workarounds/statement_hook.h"

#include <string>

#include "mariadb/server_thread.h"
#include "mariadb/workarounds/statement_end.h"

// The server exports these for plugins, but no header declares them.
THD* create_thd();           // NOLINT(readability-identifier-naming)
void destroy_thd(THD* thd);  // NOLINT(readability-identifier-naming)

namespace coldbase::mariadb {
namespace {

PSI* instrumentation = nullptr;
void (*examiner)(THD*) = nullptr;
thread_local bool awaits_parser = false;
thread_local bool examined = false;  // Whether the callback has seen the running statement.
thread_local bool testing = false;

// The server calls the instrumentation only for a statement that has a locker. This placeholder is
// returned when the real instrumentation gives none, and is dropped once the statement is parsed.
// The parser may still pass it to a function that is not wrapped, which takes it for its own state.
PSI_statement_locker* OurLocker() {
  static PSI_statement_locker_state discarded{.m_discarded = 1};
  return reinterpret_cast<PSI_statement_locker*>(&discarded);
}

PSI_statement_locker* GetLocker(PSI_statement_locker_state* state, PSI_statement_key key,
                                const void* charset, PSI_sp_share* program) {
  PSI_statement_locker* locker =
      instrumentation->get_thread_statement_locker(state, key, charset, program);
  const THD* thd = current_thd;
  if (thd == nullptr || !(thd->slave_thread || testing) || state != &thd->m_statement_state)
    return locker;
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

void Examine(THD* thd) {
  if (testing) return my_error(ER_SLAVE_IGNORED_TABLE, MYF(0));
  examined = AtStatementEnd(thd, [] { examined = false; });
  examiner(thd);
}

PSI_statement_locker* RefineStatement(PSI_statement_locker* locker, PSI_statement_key key) {
  locker = locker == OurLocker() ? nullptr : instrumentation->refine_statement(locker, key);
  if (std::exchange(awaits_parser, false) && !current_thd->is_error()) Examine(current_thd);
  return locker;
}

// Takes the steps by which Query_log_event::do_apply_event runs a statement.
bool HookStopsStatement(THD* thd) {
  std::string text = "DO 0";
  Parser_state parser;
  if (parser.init(thd, text.data(), text.size())) return false;
  thd->set_query(text.data(), text.size());
  testing = true;
  thd->m_statement_psi =
      PSI_server->get_thread_statement_locker(&thd->m_statement_state, 0, thd->charset(), nullptr);
  mysql_parse(thd, text.data(), text.size(), &parser);
  testing = false;
  thd->m_statement_psi = nullptr;
  thd->reset_query();
  return thd->is_error() && thd->get_stmt_da()->sql_errno() == ER_SLAVE_IGNORED_TABLE;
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

// This is how the server skips a statement that a filter leaves out. The expected error is cleared
// too, in case the statement failed halfway on the primary.
void SkipStatement(THD* thd) {
  thd->slave_expected_error = 0;
  my_error(ER_SLAVE_IGNORED_TABLE, MYF(0));
}

bool StartsTwoPhaseAlter(const THD& thd) {
  return thd.lex->sql_command == SQLCOM_ALTER_TABLE && thd.rgi_slave != nullptr &&
         (thd.rgi_slave->gtid_ev_flags_extra & Gtid_log_event::FL_START_ALTER_E1) != 0;
}

Status TestStatementHook() {
  return InNewServerThread([]() -> Status {
    const std::unique_ptr<THD, void (*)(THD*)> thd(create_thd(), destroy_thd);
    if (HookStopsStatement(thd.get())) return {};
    return Fail(ErrorCode::kUnsupported,
                "this server does not let the engine see replicated statements. Use a MariaDB that "
                "was built with the performance schema, and no plugin that replaces its hooks");
  });
}

// Row events, and the server's own changes to its GTID table, are not statements.
bool IsUnexaminedStatement(const THD* thd) {
  return thd->slave_thread && !examined && thd->query_length() > 0 &&
         thd->lex->sql_command != SQLCOM_END && !thd->lex->is_stmt_row_injection();
}

}  // namespace coldbase::mariadb

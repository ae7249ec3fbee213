// A plugin that takes the server's instrumentation for itself, so that the engine's statement hook
// does not fire.
#include <my_global.h>
#include <mysql/plugin.h>
#include <mysql/psi/psi.h>

static PSI displacing;
static PSI* displaced;

static PSI_statement_locker* GetLocker(PSI_statement_locker_state* state, PSI_statement_key key,
                                       const void* charset, PSI_sp_share* program) {
  PSI_server = &displacing;
  return NULL;
}

static int Install(void* plugin) {
  displaced = PSI_server;
  displacing = *PSI_server;
  displacing.get_thread_statement_locker = GetLocker;
  PSI_server = &displacing;
  return 0;
}

static int Uninstall(void* plugin) {
  PSI_server = displaced;
  return 0;
}

static struct st_mysql_daemon descriptor = {MYSQL_DAEMON_INTERFACE_VERSION};

maria_declare_plugin(other) {
  MYSQL_DAEMON_PLUGIN, &descriptor, "other_instrumentation", "", "", PLUGIN_LICENSE_GPL, Install,
  Uninstall, 1, NULL, NULL, "1", MariaDB_PLUGIN_MATURITY_STABLE
} maria_declare_plugin_end;

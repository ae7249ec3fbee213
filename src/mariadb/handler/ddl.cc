// The handler's part in DDL. The server makes most of these calls on a handler that is not open.
#include "mariadb/ddl/create.h"
#include "mariadb/ddl/rename_and_drop.h"
#include "mariadb/handler/handler.h"

namespace coldbase::mariadb {
namespace {

// If these calls only returned a code, the server would report the failure as a bare number. The
// client sees the first error that is raised, so the engine raises its own at once.
int RaiseNow(const Status& status) {
  if (status) return 0;
  Raise(status.error(), "");
  return HA_ERR_GENERIC;
}

}  // namespace

int Handler::create(const char* path, TABLE* form, HA_CREATE_INFO* info) {
  return RaiseNow(CatchExceptions(
      [&] { return CreateTable(Session::Of(engine_, ha_thd()), path, *form, *info); }));
}

int Handler::rename_table(const char* from, const char* to) {
  const Result<bool> renamed =
      CatchExceptions([&] { return RenameTable(engine_, ha_thd(), from, to); });
  if (!renamed) return RaiseNow(Fail(renamed.error()));
  return *renamed ? 0 : HA_ERR_NO_SUCH_TABLE;
}

int Handler::delete_table(const char* path) {
  const Result<bool> dropped = CatchExceptions([&] { return DropTable(engine_, ha_thd(), path); });
  if (!dropped) return RaiseNow(Fail(dropped.error()));
  return *dropped ? 0 : HA_ERR_NO_SUCH_TABLE;
}

int Handler::truncate() {
  return Run([&](Session& session) {
    return TruncateTable(session, location().ref, layout().definition());
  });
}

int Handler::discover_check_version() {
  const Result<bool> outdated = CatchExceptions(
      [&]() -> Result<bool> { return binding_.IsOutdated(ha_thd(), *table_share); });
  return outdated.value_or(false) ? HA_ERR_TABLE_DEF_CHANGED : 0;
}

}  // namespace coldbase::mariadb

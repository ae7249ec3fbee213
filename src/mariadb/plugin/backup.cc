#include "mariadb/plugin/backup.h"

#include <fmt/core.h>

#include <string_view>

#include "base/guard.h"
#include "base/log.h"
#include "mariadb/errors.h"
#include "mariadb/plugin/the_engine.h"
#include "mariadb/workarounds/backup_links.h"

namespace coldbase::mariadb {
namespace {

// The hooks return nothing, but an error that they raise fails the BACKUP STAGE statement, and
// mariadb-backup then prints it and exits.
void FailBackup(const Error& error, std::string_view remedy) {
  const Error refusal{
      ErrorCode::kRefused,
      fmt::format("the backup would lack the engine's files: {}; {}", error.message, remedy)};
  Log(LogLevel::kWarning, refusal.message);
  Raise(refusal, "");
}

void StartBackup() {
  static_cast<void>(CatchExceptions([]() -> Status {
    if (const Status linked = MakeBackupLinks(TheDatabase().settings().NewDeadline()); !linked) {
      static_cast<void>(RemoveBackupLinks());
      FailBackup(linked.error(), "correct that, or free disk space, and run the backup again");
    }
    return {};
  }));
}

// The server calls this for BACKUP STAGE END, and also when the backup's connection ends early. In
// that case there is no statement to fail.
void EndBackup() {
  static_cast<void>(CatchExceptions([]() -> Status {
    const Status whole = CheckBackupLinks();
    if (const Status removed = RemoveBackupLinks(); !removed)
      Log(LogLevel::kWarning, removed.error().message);
    const THD* thd = current_thd;
    if (!whole && thd != nullptr && thd->query() != nullptr)
      FailBackup(whole.error(), "run the backup again");
    return {};
  }));
}

}  // namespace

void InstallBackupHooks(handlerton& hton) {
  hton.prepare_for_backup = StartBackup;
  hton.end_backup = EndBackup;
}

}  // namespace coldbase::mariadb

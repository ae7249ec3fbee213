#include "admin/store_upgrade.h"

#include <fmt/core.h>

#include "format/envelope.h"
#include "upgrade/store_upgrade.h"

namespace coldbase::admin {
namespace {

// After the upgrade, the older release could no longer finish the statement, and nor can this one.
Status CheckNoDdlIsHalfDone(const db::Catalog& catalog) {
  Status status;
  catalog.ddl_locks.ForEach([&](const std::string& name, const db::DdlLock& lock) {
    status = Fail(
        ErrorCode::kRefused,
        fmt::format("server {:016x} is in the middle of DDL on {}. Start that server, so that it "
                    "finishes the statement, and then upgrade. If it is gone for good, run the "
                    "previous release's `coldbase store release`",
                    lock.server, Shown(name)));
  });
  return status;
}

}  // namespace

Result<UpgradeReport> UpgradeStore(const Address& address, bool execute) {
  // Opening for reading first keeps a mistyped address from becoming a new store.
  CB_ASSIGN(const auto access, Access::Open(address, Use::kRead));
  const db::Settings& settings = access->database().settings();
  const db::OlderFormat& format1 = upgrade::Format1Support();
  CB_ASSIGN(const auto store, store::Open(LocationOf(address, execute ? Use::kWrite : Use::kRead)));
  CB_TRY(store->Prepare(settings.NewDeadline()));
  CB_ASSIGN(auto history, format1.ReadHistory(*store, settings));
  if (!history) return UpgradeReport{format::kFormatVersion, format::kFormatVersion};
  // An interrupted upgrade has already shut out the older release, so refusing would not help.
  if (!history->upgrade_begun) CB_TRY(CheckNoDdlIsHalfDone(*access->database().Current()));
  if (execute) CB_TRY(format1.Upgrade(*store, settings));
  return UpgradeReport{1, format::kFormatVersion, std::move(history->servers),
                       TakeInventory(*access->database().Current())};
}

}  // namespace coldbase::admin

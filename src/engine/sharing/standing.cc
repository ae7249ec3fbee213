#include "engine/sharing/standing.h"

#include <algorithm>
#include <array>

#include "engine/engine.h"
#include "engine/session.h"
#include "engine/sharing/replica.h"

namespace coldbase::engine {
namespace {

// One look at the store serves a statement, and for tables that are open anyway a transaction.
Result<db::Snapshot> StateFor(Session& session, Need need) {
  db::Database& database = TheDatabase();
  if (session.statement().synced || (need == Need::kToOpen && session.transaction().fresh())) {
    if (!database.OwesNames()) return database.storage().journal.Current();
  }
  if (need != Need::kToOpen) return database.Glance(need == Need::kToFind);
  return session.Try([&]() -> Result<db::Snapshot> {
    const bool owes = database.OwesNames();
    db::Snapshot state = database.storage().journal.Current();
    if (state && !owes && !database.crowded()) return state;
    CB_ASSIGN(state, database.Sync());
    session.statement().synced = true;
    return state;
  });
}

}  // namespace

bool Standing::Outdates(const TABLE_SHARE& share) const {
  if (!description) return vacated;
  return description->version != VersionOf(share) ||
         description->link !=
             std::string_view(share.connect_string.str, share.connect_string.length);
}

Standing StandingIn(const db::Catalog& catalog, const std::string& base) {
  if (catalog.FencedBy(TheDatabase().server(), base)) return {.as_of = catalog.number};
  const db::Fence* fence = catalog.fences.Find(base);
  if (fence != nullptr && fence->switching)
    return {.description = fence->before, .as_of = catalog.number, .fenced = true};
  return {catalog.Describe(base), catalog.vacated.Find(base) != nullptr, catalog.number,
          fence != nullptr};
}

Result<Standing> StandingOf(THD* thd, const std::string& base, Need need) {
  if (TheEngine().recovering || !IsDiscoverable(base)) return Standing{.as_of = UINT64_MAX};
  Session& session = Session::Of(thd);
  CB_ASSIGN(db::Snapshot state, StateFor(session, need));
  const bool changes = is_update_query(thd->lex->sql_command) && !SkipsChanges(thd);
  CB_ASSIGN(state, TheDatabase().fences().Await(
                       state, base,
                       changes ? db::Fences::Until::kLifted : db::Fences::Until::kNotSwitching,
                       session.LockWait()));
  return StandingIn(*state, base);
}

Standing Glimpse(THD* thd, const std::string& base) {
  if (TheEngine().recovering || !IsDiscoverable(base)) return {};
  const db::Snapshot state = StateFor(Session::Of(thd), Need::kByTheWay)
                                 .value_or(TheDatabase().storage().journal.Current());
  return state ? StandingIn(*state, base) : Standing();
}

bool IsDiscoverable(const std::string& base) {
  static constexpr std::array kServersOwn{"mysql/", "information_schema/", "performance_schema/"};
  return db::IsUsersName(base) && std::ranges::none_of(kServersOwn, [&](const char* prefix) {
           return base.starts_with(prefix);
         });
}

std::string VersionOf(const TABLE_SHARE& share) {
  const LEX_CUSTRING& version = share.tabledef_version;
  return {version.str, version.str + version.length};
}

}  // namespace coldbase::engine

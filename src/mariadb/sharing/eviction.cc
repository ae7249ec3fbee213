#include "mariadb/sharing/eviction.h"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <filesystem>

#include "base/guard.h"
#include "base/text.h"
#include "mariadb/engine.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/frm.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

constexpr std::size_t kSniffedBytes = 1024;

// Every name vacated up to this entry has been dealt with.
std::atomic<std::uint64_t> evicted_through = 0;

// Whether the statement may make a name, or list some.
bool LooksAtNames(std::string_view query) {
  const auto in_word = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte == '_' || byte > 0x7F;
  };
  bool first = true;
  bool shows = false;
  for (std::string_view::const_iterator at = std::ranges::find_if(query, in_word);
       at != query.end(); first = false) {
    const std::string_view word(at, std::find_if_not(at, query.end(), in_word));
    const auto is = [&](auto... keywords) { return (SameIgnoringCase(word, keywords) || ...); };
    if (first && is("insert", "replace", "update", "delete")) return false;
    if (is("create", "rename", "alter", "information_schema") || (shows && is("table", "tables")))
      return true;
    shows |= is("show");
    at = std::find_if(word.end(), query.end(), in_word);
  }
  return false;
}

// False if somebody is using the name.
Result<bool> Evict(THD* thd, const std::string& base) {
  const std::size_t slash = base.find('/');
  const std::string database = Decoded(base.substr(0, slash));
  const std::string table = Decoded(base.substr(slash + 1));
  if (thd->mdl_context.is_lock_owner(MDL_key::TABLE, database.c_str(), table.c_str(), MDL_SHARED))
    return false;
  MDL_request request;
  MDL_REQUEST_INIT(&request, MDL_key::TABLE, database.c_str(), table.c_str(), MDL_EXCLUSIVE,
                   MDL_EXPLICIT);
  if (thd->mdl_context.try_acquire_lock(&request) || request.ticket == nullptr) return false;
  const Status evicted = Guarded([&]() -> Status {
    const bool queued = TheDatabase().HasPendingDdl();
    if (queued || !LookUpCached(*TheDatabase().Current(), base).tombstoned) return {};
    CB_TRY(ForgetFiles(thd, base));
    // They would fire on the next table of that name.
    if (std::filesystem::exists(PathOf(base) + ".TRG") &&
        !std::filesystem::exists(PathOf(base) + ".frm")) {
      const LEX_CSTRING in{database.c_str(), database.size()};
      const LEX_CSTRING on{table.c_str(), table.size()};
      Table_triggers_list::drop_all_triggers(thd, &in, &on, 0);
    }
    return {};
  });
  thd->mdl_context.release_lock(request.ticket);
  CB_TRY(evicted);
  return true;
}

Status EvictVacated(THD* thd) {
  CB_ASSIGN(const db::Snapshot state, TheDatabase().SyncBestEffort());
  const std::uint64_t done = evicted_through;
  std::uint64_t through = state->number;
  state->name_tombstones.ForEach([&](const std::string& base, std::uint64_t since) {
    if (since <= done || !IsDiscoverable(base)) return;
    if (state->ddl_locks.Find(base) != nullptr || !Evict(thd, base).value_or(true))
      through = std::min(through, since - 1);
  });
  evicted_through = through;
  return {};
}

void BeforeStatement(THD* thd, unsigned int /*event_class*/, const void* event) {
  const auto& general = *static_cast<const mysql_event_general*>(event);
  if (general.event_subclass != MYSQL_AUDIT_GENERAL_LOG || thd == nullptr || thd->slave_thread ||
      !TheEngine().database || !TheDatabase().shared() || TheEngine().recovering) {
    return;
  }
  const std::string_view query =
      std::string_view(general.general_query, general.general_query_length)
          .substr(0, kSniffedBytes);
  if (!LooksAtNames(query)) return;
  // At worst the statement finds a name taken that is free.
  static_cast<void>(Guarded([&] { return EvictVacated(thd); }));
}

}  // namespace

Status ForgetFiles(THD* thd, const std::string& base) {
  CB_ASSIGN(const auto ours, DescribeFromFiles(base));
  const std::size_t slash = base.find('/');
  tdc_remove_table(thd, Decoded(base.substr(0, slash)).c_str(),
                   Decoded(base.substr(slash + 1)).c_str());
  if (ours) RemoveDefinitionFiles(PathOf(base));
  return {};
}

st_mysql_audit* EvictionDescriptor() {
  static st_mysql_audit descriptor{
      MYSQL_AUDIT_INTERFACE_VERSION, nullptr, BeforeStatement, {MYSQL_AUDIT_GENERAL_CLASSMASK}};
  return &descriptor;
}

}  // namespace coldbase::mariadb

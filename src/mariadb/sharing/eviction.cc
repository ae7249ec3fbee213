#include "mariadb/sharing/eviction.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/guard.h"
#include "base/text.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/table/table_name.h"
#include "mariadb/workarounds/definition_files.h"

namespace coldbase::mariadb {
namespace {

constexpr std::size_t kScannedQueryBytes = 1024;

// Migration tools put long comments before a statement. The server runs those that start with "/*!"
// or "/*M!", so they stay.
std::string_view WithoutLeadingComments(std::string_view query) {
  while (true) {
    query.remove_prefix(std::min(query.find_first_not_of(" \t\r\n"), query.size()));
    const bool block =
        query.starts_with("/*") && !query.starts_with("/*!") && !query.starts_with("/*M!");
    if (!block && !query.starts_with("--") && !query.starts_with('#')) return query;
    const std::string_view close = block ? "*/" : "\n";
    const std::size_t end = query.find(close, block ? 2 : 0);
    if (end == std::string_view::npos) return {};
    query.remove_prefix(end + close.size());
  }
}

// Whether the statement may create a name or list names, judged by its words alone.
bool MayUseNames(std::string_view query) {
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

// Whether this server has files for the table, and another server has redefined it since. The files
// of a link follow the linked table, and so have another version than the catalog.
bool HasOutdatedFiles(const db::Database& store, const std::string& name) {
  const auto definition = LookUpCached(*store.Current(), store.server(), name).definition;
  if (!definition || !definition->link.empty()) return false;
  const auto files = ReadTableFiles(PathOf(name)).value_or(std::nullopt);
  return files && files->is_hbase() && files->version != definition->version;
}

// Returns false if a session is using the name, so that the eviction must be tried again later.
Result<bool> Evict(const db::Database& store, THD* thd, const std::string& name) {
  const std::size_t slash = name.find('/');
  const std::string database = Decoded(name.substr(0, slash));
  const std::string table = Decoded(name.substr(slash + 1));
  if (thd->mdl_context.is_lock_owner(MDL_key::TABLE, database.c_str(), table.c_str(), MDL_SHARED))
    return false;
  MDL_request request;
  MDL_REQUEST_INIT(&request, MDL_key::TABLE, database.c_str(), table.c_str(), MDL_EXCLUSIVE,
                   MDL_EXPLICIT);
  if (thd->mdl_context.try_acquire_lock(&request) || request.ticket == nullptr) return false;
  const Status evicted = CatchExceptions([&]() -> Status {
    // The name may have been given to a new table since the caller's snapshot.
    if (store.HasPendingDdl()) return {};
    if (HasOutdatedFiles(store, name)) return ForgetFiles(thd, name);
    if (!LookUpCached(*store.Current(), store.server(), name).tombstoned) return {};
    CB_TRY(ForgetFiles(thd, name));
    // The dropped table's triggers would fire on the next table of that name.
    if (std::filesystem::exists(PathOf(name) + ".TRG") &&
        !std::filesystem::exists(PathOf(name) + ".frm")) {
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

}  // namespace

Status EvictDroppedTables(Engine& engine, THD* thd, std::string_view query) {
  if (!engine.database || !engine.database->shared() || engine.recovering ||
      !MayUseNames(WithoutLeadingComments(query).substr(0, kScannedQueryBytes))) {
    return {};
  }
  CB_ASSIGN(const db::Snapshot state, engine.database->SyncBestEffort());
  const std::uint64_t done = engine.evicted_through;
  std::uint64_t through = state->number;
  state->name_tombstones.ForEach([&](const std::string& name, std::uint64_t since) {
    if (since <= done || !IsDiscoverable(name)) return;
    if (state->ddl_locks.Find(name) != nullptr ||
        !Evict(*engine.database, thd, name).value_or(true))
      through = std::min(through, since - 1);
  });
  // A CREATE TABLE cannot discover its source again. A table that is in use needs no second try,
  // because its users discover it.
  state->sql_tables.ForEach([&](const std::string& name, const auto& table) {
    if (state->Find(table->partitions.front().table)->altered_at > done && IsDiscoverable(name) &&
        HasOutdatedFiles(*engine.database, name)) {
      static_cast<void>(Evict(*engine.database, thd, name));
    }
  });
  engine.evicted_through = through;
  return {};
}

Status ForgetFiles(THD* thd, const std::string& name) {
  CB_ASSIGN(const auto files, ReadTableFiles(PathOf(name)));
  const std::size_t slash = name.find('/');
  tdc_remove_table(thd, Decoded(name.substr(0, slash)).c_str(),
                   Decoded(name.substr(slash + 1)).c_str());
  if (files && files->is_hbase()) RemoveDefinitionFiles(PathOf(name));
  return {};
}

}  // namespace coldbase::mariadb

#include "mariadb/sharing/replica_ddl.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "mariadb/engine.h"
#include "mariadb/errors.h"
#include "mariadb/session.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/eviction.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/table_name.h"
#include "mariadb/workarounds/statement_end.h"

namespace coldbase::mariadb {
namespace {

std::string NameOf(const TABLE_LIST& table) {
  return StoredName(table.db.str, table.table_name.str);
}

bool HasFile(const std::string& base) { return std::filesystem::exists(PathOf(base) + ".frm"); }

Status LockAndForget(THD* thd, const LEX_CSTRING& database, const LEX_CSTRING& table) {
  const std::string base = StoredName(database.str, table.str);
  if (!IsDiscoverable(base)) return {};
  MDL_request request;
  MDL_REQUEST_INIT(&request, MDL_key::TABLE, database.str, table.str, MDL_EXCLUSIVE, MDL_EXPLICIT);
  if (thd->mdl_context.acquire_lock(&request,
                                    static_cast<double>(thd->variables.lock_wait_timeout)))
    return Stopped();
  auto unlock = [thd, ticket = request.ticket]() mutable {
    if (ticket != nullptr) thd->mdl_context.release_lock(std::exchange(ticket, nullptr));
  };
  if (!AtStatementEnd(thd, unlock)) {
    unlock();
    throw std::bad_alloc();
  }
  return ForgetFiles(thd, base);
}

// Empty if it names none.
std::string EngineNamedBy(const LEX& lex) {
  const Storage_engine_name* engine =
      lex.m_sql_cmd == nullptr ? nullptr : lex.m_sql_cmd->option_storage_engine_name();
  return engine == nullptr || engine->name()->str == nullptr ? "" : Lower(engine->name()->str);
}

// The server skips the whole of a CREATE OR REPLACE, and would leave the table that it replaces.
Status DropReplaced(THD* thd, const TABLE_LIST& table) {
  handlerton* const engine = HasFile(NameOf(table)) ? EngineOf(thd, table) : nullptr;
  if (engine == nullptr || engine == view_pseudo_hton) return {};
  tdc_remove_table(thd, table.db.str, table.table_name.str);
  if (quick_rm_table(thd, engine, &table.db, &table.table_name, kRemoveWholeTable)) {
    return Fail(
        ErrorCode::kRefused,
        "the table that an HBASE table replaces cannot be dropped; drop it on this replica");
  }
  Table_triggers_list::drop_all_triggers(thd, &table.db, &table.table_name, 0);
  return {};
}

Status PrepareCreate(THD* thd, const TABLE_LIST& table) {
  if (thd->lex->tmp_table()) return {};
  CB_TRY(LockAndForget(thd, table.db, table.table_name));
  if (EngineNamedBy(*thd->lex) != "hbase") return {};
  CB_TRY(CheckOrigin(thd));
  return thd->lex->create_info.or_replace() ? DropReplaced(thd, table) : Status();
}

Status PrepareAlter(THD* thd, const TABLE_LIST& table) {
  LEX& lex = *thd->lex;
  if ((lex.alter_info.flags & ALTER_RENAME) != 0)
    CB_TRY(LockAndForget(thd, lex.first_select_lex()->db, lex.name));
  const std::string engine = EngineNamedBy(lex);
  if (engine.empty() || engine == "hbase" || thd->find_temporary_table(&table) != nullptr)
    return {};
  CB_TRY(LockAndForget(thd, table.db, table.table_name));
  const CatalogEntry entry = LookUpBestEffort(thd, NameOf(table));
  if (HasFile(NameOf(table)) || !(entry.description || entry.tombstoned)) return {};
  return Fail(ErrorCode::kRefused,
              "the primary has moved a table out of HBASE without logging its rows. Set "
              "hbase_shared=ON there, copy the table to this replica, and skip the event");
}

// For a pair whose table is here the server asks about the target, and else about the source.
Status PrepareRename(THD* thd, const TABLE_LIST& first) {
  std::set<std::string> here;
  for (const TABLE_LIST* table = &first; table != nullptr; table = table->next_local) {
    CB_TRY(LockAndForget(thd, table->db, table->table_name));
    if (HasFile(NameOf(*table))) here.insert(NameOf(*table));
  }
  auto& answers = Session::Of(TheEngine(), thd).statement().existence;
  for (const TABLE_LIST* from = &first; from != nullptr; from = from->next_local->next_local) {
    const bool is_here = here.erase(NameOf(*from)) != 0;
    if (is_here) here.insert(NameOf(*from->next_local));
    answers.emplace_back(NameOf(is_here ? *from->next_local : *from), !is_here);
  }
  return {};
}

Status PrepareDdl(THD* thd) {
  const TABLE_LIST* table = thd->lex->query_tables;
  if (table == nullptr) return {};
  switch (thd->lex->sql_command) {
    case SQLCOM_CREATE_TABLE:
    case SQLCOM_CREATE_SEQUENCE:
    case SQLCOM_CREATE_VIEW:
      return PrepareCreate(thd, *table);
    case SQLCOM_ALTER_TABLE:
      return PrepareAlter(thd, *table);
    case SQLCOM_RENAME_TABLE:
      return PrepareRename(thd, *table);
    default:
      return {};
  }
}

// The server skips the other copies by itself, but does not look behind the partitioning.
bool CopiesSharedTable(const LEX& lex) {
  if (lex.sql_command != SQLCOM_CREATE_TABLE || !lex.create_info.like()) return false;
  const TABLE_LIST* source = lex.query_tables->next_global;
  return source != nullptr && source->table != nullptr &&
         source->table->file->partition_ht() == TheEngine().hton;
}

}  // namespace

void PrepareReplicatedDdl(THD* thd) {
  if (!TheEngine().database) return;
  const Status prepared = Guarded([&] { return PrepareDdl(thd); });
  if (!prepared && !thd->is_error()) Raise(prepared.error(), "");
}

bool SeemsToExist(THD* thd, const std::string& base) {
  auto& answers = Session::Of(TheEngine(), thd).statement().existence;
  const auto next = std::ranges::find(answers, base, &std::pair<std::string, bool>::first);
  if (next == answers.end()) return CopiesSharedTable(*thd->lex);
  const bool exists = next->second;
  answers.erase(next);
  return exists;
}

}  // namespace coldbase::mariadb

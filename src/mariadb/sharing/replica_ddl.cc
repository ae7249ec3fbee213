#include "mariadb/sharing/replica_ddl.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "mariadb/errors.h"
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

bool HasFile(const std::string& name) { return std::filesystem::exists(PathOf(name) + ".frm"); }

Status LockAndForget(THD* thd, const LEX_CSTRING& database, const LEX_CSTRING& table) {
  const std::string name = StoredName(database.str, table.str);
  if (!IsDiscoverable(name)) return {};
  MDL_request request;
  MDL_REQUEST_INIT(&request, MDL_key::TABLE, database.str, table.str, MDL_EXCLUSIVE, MDL_EXPLICIT);
  if (thd->mdl_context.acquire_lock(&request,
                                    static_cast<double>(thd->variables.lock_wait_timeout)))
    return InterruptedError();
  auto unlock = [thd, ticket = request.ticket]() mutable {
    if (ticket != nullptr) thd->mdl_context.release_lock(std::exchange(ticket, nullptr));
  };
  if (!AtStatementEnd(thd, unlock)) {
    unlock();
    throw std::bad_alloc();
  }
  return ForgetFiles(thd, name);
}

// The engine that the statement names, in lower case. Empty if it names none.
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

Status PrepareCreate(Session& session, const TABLE_LIST& table) {
  THD* const thd = session.thd();
  if (thd->lex->tmp_table()) return {};
  CB_TRY(LockAndForget(thd, table.db, table.table_name));
  if (EngineNamedBy(*thd->lex) != "hbase") return {};
  CB_TRY(CheckOrigin(session));
  return thd->lex->create_info.or_replace() ? DropReplaced(thd, table) : Status();
}

Status PrepareAlter(Session& session, const TABLE_LIST& table) {
  THD* const thd = session.thd();
  LEX& lex = *thd->lex;
  if ((lex.alter_info.flags & ALTER_RENAME) != 0)
    CB_TRY(LockAndForget(thd, lex.first_select_lex()->db, lex.name));
  const std::string engine = EngineNamedBy(lex);
  if (engine.empty() || engine == "hbase" || thd->find_temporary_table(&table) != nullptr)
    return {};
  CB_TRY(LockAndForget(thd, table.db, table.table_name));
  const CatalogEntry entry = LookUpBestEffort(session, NameOf(table));
  if (HasFile(NameOf(table)) || !(entry.definition || entry.tombstoned)) return {};
  return Fail(ErrorCode::kRefused,
              "the primary has moved a table out of HBASE without logging its rows. Set "
              "hbase_shared=ON there, copy the table to this replica, and skip the event");
}

// Works out the answers for each pair of the RENAME. If the pair's table is one of this replica's
// own, the server asks whether the new name is free. Otherwise it asks whether the old name exists.
Status PrepareRename(Session& session, const TABLE_LIST& first) {
  std::set<std::string> here;
  for (const TABLE_LIST* table = &first; table != nullptr; table = table->next_local) {
    CB_TRY(LockAndForget(session.thd(), table->db, table->table_name));
    if (HasFile(NameOf(*table))) here.insert(NameOf(*table));
  }
  auto& answers = session.statement().existence;
  for (const TABLE_LIST* from = &first; from != nullptr; from = from->next_local->next_local) {
    const bool is_here = here.erase(NameOf(*from)) != 0;
    if (is_here) here.insert(NameOf(*from->next_local));
    answers.emplace_back(NameOf(is_here ? *from->next_local : *from), !is_here);
  }
  return {};
}

Status PrepareDdl(Engine& engine, THD* thd) {
  const TABLE_LIST* table = thd->lex->query_tables;
  if (table == nullptr) return {};
  switch (thd->lex->sql_command) {
    case SQLCOM_CREATE_TABLE:
    case SQLCOM_CREATE_SEQUENCE:
    case SQLCOM_CREATE_VIEW:
      return PrepareCreate(Session::Of(engine, thd), *table);
    case SQLCOM_ALTER_TABLE:
      return PrepareAlter(Session::Of(engine, thd), *table);
    case SQLCOM_RENAME_TABLE:
      return PrepareRename(Session::Of(engine, thd), *table);
    default:
      return {};
  }
}

// The server skips a CREATE ... LIKE of an HBASE table by itself, unless that table is partitioned.
bool CopiesSharedTable(const Engine& engine, const LEX& lex) {
  if (lex.sql_command != SQLCOM_CREATE_TABLE || !lex.create_info.like()) return false;
  const TABLE_LIST* source = lex.query_tables->next_global;
  return source != nullptr && source->table != nullptr &&
         source->table->file->partition_ht() == engine.hton;
}

}  // namespace

void PrepareReplicatedDdl(Engine& engine, THD* thd) {
  if (!engine.database) return;
  const Status prepared = CatchExceptions([&] { return PrepareDdl(engine, thd); });
  if (!prepared && !thd->is_error()) Raise(prepared.error(), "");
}

bool ExistsForReplicatedDdl(Session& session, const std::string& name) {
  auto& answers = session.statement().existence;
  const auto next = std::ranges::find(answers, name, &std::pair<std::string, bool>::first);
  if (next == answers.end()) return CopiesSharedTable(session.engine(), *session.thd()->lex);
  const bool exists = next->second;
  answers.erase(next);
  return exists;
}

}  // namespace coldbase::mariadb

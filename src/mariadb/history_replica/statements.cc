#include "mariadb/history_replica/statements.h"

#include <fmt/core.h>

#include <map>

#include "base/guard.h"
#include "mariadb/errors.h"
#include "mariadb/history_replica/acceptance.h"
#include "mariadb/history_replica/definitions.h"
#include "mariadb/history_replica/rows.h"
#include "mariadb/local_session.h"
#include "mariadb/table/table_name.h"
#include "mariadb/workarounds/repeated_ddl.h"
#include "mariadb/workarounds/statement_hook.h"

namespace coldbase::mariadb {
namespace {

enum class Action : std::uint8_t { kRun, kSkip };

// The primary logged a change of rows as SQL text. Here its WHERE clause could also match kept
// rows, which the primary no longer has, so the operator must decide.
Result<Action> CheckStatementFormat(const THD* thd) {
  if (IsAccepted(thd)) return Action::kRun;
  return StopForOperator(
      thd, "this change was not logged with binlog_format=ROW, and could reach kept rows");
}

// The primary is giving this name to a table, so the name was free there. A table of that name here
// is therefore a kept table that the primary dropped earlier, and is renamed out of the way.
Status FreeName(THD* thd, const LocalName& name) {
  CB_ASSIGN(const std::string definition, name.Definition());
  return definition.empty() ? Status() : SetAside(thd, name);
}

// With IF EXISTS, the primary also logs a rename that it did not make. The table that has the
// target name here may then still be live on the primary, and must not be renamed.
Status FreeRenameTarget(THD* thd, const LocalName& name, bool if_exists) {
  CB_ASSIGN(const std::string definition, name.Definition());
  if (definition.empty() || !if_exists) return FreeName(thd, name);
  return Fail(
      ErrorCode::kRefused,
      fmt::format("the history replica stops, because it cannot tell whether the primary has "
                  "renamed a table to {}. If so, rename that one here, and else set "
                  "sql_slave_skip_counter = 1. Then START SLAVE",
                  name.Quoted()));
}

// The binary log lacks the changes that a foreign key cascades, so the old values would stay here.
Status CheckAddsNoCascade(THD* thd, const LocalName& name) {
  if (!AddsCascade(thd) || IsAccepted(thd) || IsOverwritten(name.database, name.table)) return {};
  return StopForOperator(thd,
                         fmt::format("it would miss the changes that a new foreign key cascades "
                                     "to {}, which hbase_history_overwrite does not list",
                                     name.Quoted()));
}

Result<std::vector<std::string>> ReadDefinitions(const std::vector<LocalName>& tables) {
  std::vector<std::string> definitions;
  for (const LocalName& table : tables) {
    CB_ASSIGN(std::string definition, table.Definition());
    definitions.push_back(std::move(definition));
  }
  return definitions;
}

// Skips a statement that already ran before a crash. Otherwise calls `prepare`, which may itself
// rename tables, and then records the tables as the statement will find them.
Result<Action> RunOnce(THD* thd, const std::vector<LocalName>& tables,
                       const std::function<Result<Action>()>& prepare) {
  CB_ASSIGN(const auto found, ReadDefinitions(tables));
  CB_ASSIGN(const bool applied, WasApplied(thd, found));
  if (applied) return Action::kSkip;
  CB_ASSIGN(const Action action, prepare());
  if (action == Action::kSkip) return action;
  CB_ASSIGN(const auto prepared, ReadDefinitions(tables));
  CB_TRY(RecordAttempt(thd, prepared));
  return action;
}

Result<Action> FollowCreate(THD* thd) {
  LEX& lex = *thd->lex;
  if (!lex.first_select_lex()->item_list.is_empty() || lex.first_select_lex()->tvc != nullptr)
    CB_TRY(CheckStatementFormat(thd));
  const LocalName name = LocalName::Of(*lex.query_tables);
  return RunOnce(thd, {name}, [&]() -> Result<Action> {
    CB_TRY(CheckAddsNoCascade(thd, name));
    CB_TRY(FreeName(thd, name));
    if (!lex.create_info.sequence) AdaptCreate(thd, IsAccepted(thd));
    return Action::kRun;
  });
}

Result<Action> FollowRename(THD* thd) {
  std::vector<LocalName> names;  // Sources and targets alternate.
  for (const TABLE_LIST* one = thd->lex->query_tables; one != nullptr; one = one->next_local)
    names.push_back(LocalName::Of(*one));
  const bool if_exists = thd->lex->if_exists();
  // The statement may rename a view, and a history replica has no views.
  thd->lex->create_info.add(DDL_options_st::OPT_IF_EXISTS);
  return RunOnce(thd, names, [&]() -> Result<Action> {
    std::map<LocalName, bool> taken;
    for (const LocalName& name : names) {
      CB_ASSIGN(const std::string definition, name.Definition());
      taken[name] = !definition.empty();
    }
    for (std::size_t i = 0; i + 1 < names.size(); i += 2) {
      if (!std::exchange(taken[names[i]], false)) continue;
      if (std::exchange(taken[names[i + 1]], true))
        CB_TRY(FreeRenameTarget(thd, names[i + 1], if_exists));
    }
    return Action::kRun;
  });
}

// EXCHANGE PARTITION and CONVERT TABLE move rows into a table without logging any row event.
Result<Action> CheckPartitionImport(const LocalName& table, const LocalName& other) {
  CB_ASSIGN(const std::string definition, other.Definition());
  if (definition.empty()) return Action::kSkip;
  CB_ASSIGN(const bool has_rows, RunLocally("SELECT 1 FROM " + other.Quoted() + " LIMIT 1"));
  if (!has_rows) return Action::kSkip;
  return Fail(ErrorCode::kRefused,
              fmt::format("the history replica stops, because the primary has made the rows of {0} "
                          "a partition of {1}. Move them from {0} into {1} here, and START SLAVE",
                          other.Quoted(), table.Quoted()));
}

Result<Action> FollowAlter(THD* thd) {
  LEX& lex = *thd->lex;
  const LocalName table = LocalName::Of(*lex.query_tables);
  const LocalName other =
      lex.name.str == nullptr ? table : LocalName{lex.first_select_lex()->db.str, lex.name.str};
  const ulong partitions = lex.alter_info.partition_flags;
  if ((partitions & (ALTER_PARTITION_EXCHANGE | ALTER_PARTITION_CONVERT_IN)) != 0)
    return CheckPartitionImport(table, other);
  if ((partitions & ALTER_PARTITION_CONVERT_OUT) != 0) {
    CB_TRY(FreeName(thd, other));
    CB_TRY(RunLocally(fmt::format("CREATE TABLE {} LIKE {}", other.Quoted(), table.Quoted())));
    return Action::kSkip;
  }
  if ((partitions & ~(ALTER_PARTITION_INFO | ALTER_PARTITION_REMOVE)) != 0) return Action::kSkip;
  if (StartsTwoPhaseAlter(*thd)) return Action::kSkip;
  return RunOnce(thd, {table, other}, [&]() -> Result<Action> {
    CB_TRY(CheckAddsNoCascade(thd, other));
    bool matters = true;
    CB_TRY(WithDefinition(thd, table, [&](const TABLE_SHARE& share) -> Status {
      const Status harmless = CheckLosesNothing(thd, share);
      if (!harmless && !IsAccepted(thd)) return StopForOperator(thd, harmless.error().message);
      matters = AdaptAlter(thd, share, IsAccepted(thd));
      return {};
    }));
    if (other != table) CB_TRY(FreeRenameTarget(thd, other, lex.if_exists()));
    return matters ? Action::kRun : Action::kSkip;
  });
}

// If the primary creates a database again that is kept here, the kept database takes the new
// defaults, because the tables that the primary creates next depend on them.
Result<Action> FollowCreateDatabase(THD* thd) {
  LEX& lex = *thd->lex;
  if (lex.create_info.if_not_exists()) return Action::kRun;
  lex.create_info.set(DDL_options(DDL_options_st::OPT_NONE));  // Never OR REPLACE.
  const std::string name = lower_case_table_names != 0 ? LowerName(lex.name.str) : lex.name.str;
  if (check_db_dir_existence(name.c_str())) return Action::kRun;
  CB_TRY(RunLocally(fmt::format("ALTER DATABASE {} COLLATE {}", Backticked(lex.name.str),
                                thd->variables.collation_server->coll_name.str)));
  lex.sql_command = SQLCOM_ALTER_DB;
  return Action::kRun;
}

// A history replica ignores statements on the server's own tables, on tables that a replication
// filter leaves out, and the statements of `coldbase rotate`, which are marked skip_replication.
bool IsNotFollowed(THD* thd) {
  if ((thd->variables.option_bits & OPTION_SKIP_REPLICATION) != 0) return true;
  TABLE_LIST* const tables = thd->lex->query_tables;
  // Which tables a multi-table UPDATE changes is known only once they are open.
  if (tables == nullptr || thd->lex->sql_command == SQLCOM_UPDATE_MULTI) return false;
  Rpl_filter& filter = *thd->rgi_slave->rli->mi->rpl_filter;
  return std::string_view(tables->db.str) == "mysql" || std::string_view(tables->db.str) == "sys" ||
         (filter.is_on() && !filter.tables_ok(thd->db.str, tables));
}

// Whether the statement moves rows between a table that a replication filter leaves out and a table
// that it lets through.
bool CrossesFilter(THD* thd) {
  LEX& lex = *thd->lex;
  Rpl_filter& filter = *thd->rgi_slave->rli->mi->rpl_filter;
  if (!filter.is_on() || (thd->variables.option_bits & OPTION_SKIP_REPLICATION) != 0) return false;
  const auto passes = [&](const LEX_CSTRING& database, const LEX_CSTRING& table) {
    TABLE_LIST alone;
    alone.init_one_table(&database, &table, nullptr, TL_WRITE);
    return filter.tables_ok(database.str, &alone);
  };
  const TABLE_LIST* const first = lex.query_tables;
  if (lex.sql_command == SQLCOM_ALTER_TABLE && lex.name.str != nullptr)
    return passes(first->db, first->table_name) != passes(lex.first_select_lex()->db, lex.name);
  if (lex.sql_command != SQLCOM_RENAME_TABLE) return false;
  for (const TABLE_LIST* other = first; other != nullptr; other = other->next_local) {
    if (passes(other->db, other->table_name) != passes(first->db, first->table_name)) return true;
  }
  return false;
}

Result<Action> FilterChange(THD* thd) {
  switch (thd->lex->sql_command) {
    case SQLCOM_CREATE_TABLE:
    case SQLCOM_CREATE_SEQUENCE:
      return thd->lex->tmp_table() ? Action::kRun : FollowCreate(thd);
    case SQLCOM_ALTER_TABLE:
    case SQLCOM_CREATE_INDEX:
    case SQLCOM_DROP_INDEX:
      return FollowAlter(thd);
    case SQLCOM_RENAME_TABLE:
      return FollowRename(thd);
    case SQLCOM_CREATE_DB:
      return FollowCreateDatabase(thd);
    case SQLCOM_DROP_TABLE:
      return thd->lex->tmp_table() ? Action::kRun : Action::kSkip;
    case SQLCOM_ALTER_DB:
    case SQLCOM_ALTER_SEQUENCE:
    case SQLCOM_DROP_SEQUENCE:
      return Action::kRun;
    case SQLCOM_INSERT:
    case SQLCOM_INSERT_SELECT:
    case SQLCOM_REPLACE:
    case SQLCOM_REPLACE_SELECT:
    case SQLCOM_LOAD:
    case SQLCOM_UPDATE:
    case SQLCOM_UPDATE_MULTI:
    case SQLCOM_DELETE:
    case SQLCOM_DELETE_MULTI:
    case SQLCOM_SELECT:  // The primary logs a call of a function that changes rows this way.
    case SQLCOM_DO:
      return CheckStatementFormat(thd);
    default:
      return Action::kSkip;
  }
}

Result<Action> FilterStatement(THD* thd) {
  switch (thd->lex->sql_command) {
    case SQLCOM_BEGIN:
    case SQLCOM_COMMIT:
    case SQLCOM_ROLLBACK:
    case SQLCOM_SAVEPOINT:
    case SQLCOM_ROLLBACK_TO_SAVEPOINT:
    case SQLCOM_RELEASE_SAVEPOINT:
    case SQLCOM_XA_START:
    case SQLCOM_XA_END:
    case SQLCOM_XA_PREPARE:
    case SQLCOM_XA_COMMIT:
    case SQLCOM_XA_ROLLBACK:
      return Action::kRun;
    default:
      if (CrossesFilter(thd)) {
        if (IsAccepted(thd)) return Action::kSkip;
        return StopForOperator(thd,
                               "it cannot follow rows to or from a table that a filter leaves out, "
                               "and will skip the statement");
      }
      if (IsNotFollowed(thd)) return Action::kSkip;
      if (thd->wait_for_prior_commit() != 0) return InterruptedError();
      return FilterChange(thd);
  }
}

void Examine(THD* thd) {
  const Result<Action> action = CatchExceptions([&] { return FilterStatement(thd); });
  if (thd->is_error()) return;
  if (!action) {
    Raise(action.error(), "");
  } else if (*action == Action::kSkip) {
    SkipStatement(thd);
  }
}

}  // namespace

Status StartHistoryFilter() {
  HookReplicatedStatements(Examine);
  return TestStatementHook();
}

}  // namespace coldbase::mariadb

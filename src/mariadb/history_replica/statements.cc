#include "mariadb/history_replica/statements.h"

#include <fmt/core.h>

#include <map>

#include "base/guard.h"
#include "mariadb/errors.h"
#include "mariadb/history_replica/acceptance.h"
#include "mariadb/history_replica/attempt.h"
#include "mariadb/history_replica/definitions.h"
#include "mariadb/history_replica/rows.h"
#include "mariadb/local_session.h"
#include "mariadb/statement_hook.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

enum class Verdict : std::uint8_t { kRun, kSkip };

// It would act on kept rows as well.
Result<Verdict> ChangeRowsByStatement(const THD* thd) {
  if (IsAccepted(thd)) return Verdict::kRun;
  return AskOperator(
      thd, "this change was not logged with binlog_format=ROW, and could reach kept rows");
}

// The primary had no table under a name that it has given out, so one here is a kept one.
Status MakeRoom(THD* thd, const LocalName& name) {
  CB_ASSIGN(const std::string definition, name.Definition());
  return definition.empty() ? Status() : SetAside(thd, name);
}

// With IF EXISTS the primary logs a rename that it has not made, and then the name's table is live.
Status MakeRoomForRename(THD* thd, const LocalName& name, bool if_exists) {
  CB_ASSIGN(const std::string definition, name.Definition());
  if (definition.empty() || !if_exists) return MakeRoom(thd, name);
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
  return AskOperator(thd, fmt::format("it would miss the changes that a new foreign key cascades "
                                      "to {}, which hbase_history_overwrite does not list",
                                      name.Quoted()));
}

// For a statement that must not run twice. `prepare` comes before it.
Result<Verdict> RunOnce(THD* thd, const std::vector<LocalName>& tables,
                        const std::function<Result<Verdict>()>& prepare) {
  CB_ASSIGN(const bool applied, WasApplied(thd, tables));
  if (applied) return Verdict::kSkip;
  CB_ASSIGN(const Verdict verdict, prepare());
  if (verdict == Verdict::kRun) CB_TRY(NoteAttempt(thd, tables));
  return verdict;
}

Result<Verdict> FollowCreate(THD* thd) {
  LEX& lex = *thd->lex;
  if (!lex.first_select_lex()->item_list.is_empty() || lex.first_select_lex()->tvc != nullptr)
    CB_TRY(ChangeRowsByStatement(thd));
  const LocalName name = LocalName::Of(*lex.query_tables);
  return RunOnce(thd, {name}, [&]() -> Result<Verdict> {
    CB_TRY(CheckAddsNoCascade(thd, name));
    CB_TRY(MakeRoom(thd, name));
    if (!lex.create_info.sequence) AdaptCreate(thd, IsAccepted(thd));
    return Verdict::kRun;
  });
}

Result<Verdict> FollowRename(THD* thd) {
  std::vector<LocalName> names;  // A source and a target in turn.
  for (const TABLE_LIST* one = thd->lex->query_tables; one != nullptr; one = one->next_local)
    names.push_back(LocalName::Of(*one));
  const bool if_exists = thd->lex->if_exists();
  // It may name a view, which is not here.
  thd->lex->create_info.add(DDL_options_st::OPT_IF_EXISTS);
  return RunOnce(thd, names, [&]() -> Result<Verdict> {
    std::map<LocalName, bool> taken;
    for (const LocalName& name : names) {
      CB_ASSIGN(const std::string definition, name.Definition());
      taken[name] = !definition.empty();
    }
    for (std::size_t i = 0; i + 1 < names.size(); i += 2) {
      if (!std::exchange(taken[names[i]], false)) continue;
      if (std::exchange(taken[names[i + 1]], true))
        CB_TRY(MakeRoomForRename(thd, names[i + 1], if_exists));
    }
    return Verdict::kRun;
  });
}

// Rows that enter a table this way are in no event.
Result<Verdict> TakeInPartition(const LocalName& table, const LocalName& other) {
  CB_ASSIGN(const std::string definition, other.Definition());
  if (definition.empty()) return Verdict::kSkip;
  CB_ASSIGN(const bool has_rows, RunLocally("SELECT 1 FROM " + other.Quoted() + " LIMIT 1"));
  if (!has_rows) return Verdict::kSkip;
  return Fail(ErrorCode::kRefused,
              fmt::format("the history replica stops, because the primary has made the rows of {0} "
                          "a partition of {1}. Move them from {0} into {1} here, and START SLAVE",
                          other.Quoted(), table.Quoted()));
}

Result<Verdict> FollowAlter(THD* thd) {
  LEX& lex = *thd->lex;
  const LocalName table = LocalName::Of(*lex.query_tables);
  const LocalName other =
      lex.name.str == nullptr ? table : LocalName{lex.first_select_lex()->db.str, lex.name.str};
  const ulong partitions = lex.alter_info.partition_flags;
  if ((partitions & (ALTER_PARTITION_EXCHANGE | ALTER_PARTITION_CONVERT_IN)) != 0)
    return TakeInPartition(table, other);
  if ((partitions & ALTER_PARTITION_CONVERT_OUT) != 0) {
    CB_TRY(MakeRoom(thd, other));
    CB_TRY(RunLocally(fmt::format("CREATE TABLE {} LIKE {}", other.Quoted(), table.Quoted())));
    return Verdict::kSkip;
  }
  if ((partitions & ~(ALTER_PARTITION_INFO | ALTER_PARTITION_REMOVE)) != 0) return Verdict::kSkip;
  // With binlog_alter_two_phase, the event that commits the statement runs it.
  if ((thd->rgi_slave->gtid_ev_flags_extra & Gtid_log_event::FL_START_ALTER_E1) != 0)
    return Verdict::kSkip;
  return RunOnce(thd, {table, other}, [&]() -> Result<Verdict> {
    CB_TRY(CheckAddsNoCascade(thd, other));
    bool matters = true;
    CB_TRY(WithDefinition(thd, table, [&](const TABLE_SHARE& share) -> Status {
      const Status harmless = CheckLosesNothing(thd, share);
      if (!harmless && !IsAccepted(thd)) return AskOperator(thd, harmless.error().message);
      matters = AdaptAlter(thd, share, IsAccepted(thd));
      return {};
    }));
    if (other != table) CB_TRY(MakeRoomForRename(thd, other, lex.if_exists()));
    return matters ? Verdict::kRun : Verdict::kSkip;
  });
}

// A kept database takes the defaults of its successor, which new tables depend on.
Result<Verdict> FollowCreateDatabase(THD* thd) {
  LEX& lex = *thd->lex;
  if (lex.create_info.if_not_exists()) return Verdict::kRun;
  lex.create_info.set(DDL_options(DDL_options_st::OPT_NONE));  // Never OR REPLACE.
  const std::string name = lower_case_table_names != 0 ? LowerName(lex.name.str) : lex.name.str;
  if (check_db_dir_existence(name.c_str())) return Verdict::kRun;
  CB_TRY(RunLocally(fmt::format("ALTER DATABASE {} COLLATE {}", Backticked(lex.name.str),
                                thd->variables.collation_server->coll_name.str)));
  lex.sql_command = SQLCOM_ALTER_DB;
  return Verdict::kRun;
}

// The server's own tables, those that a filter leaves out, and those of `coldbase rotate`.
bool IsNotFollowed(THD* thd) {
  if ((thd->variables.option_bits & OPTION_SKIP_REPLICATION) != 0) return true;
  TABLE_LIST* const tables = thd->lex->query_tables;
  // Which tables this one changes is not known yet.
  if (tables == nullptr || thd->lex->sql_command == SQLCOM_UPDATE_MULTI) return false;
  Rpl_filter& filter = *thd->rgi_slave->rli->mi->rpl_filter;
  return std::string_view(tables->db.str) == "mysql" || std::string_view(tables->db.str) == "sys" ||
         (filter.is_on() && !filter.tables_ok(thd->db.str, tables));
}

// Whether the statement moves rows between a table that a filter leaves out and one that is kept.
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

Result<Verdict> JudgeChange(THD* thd) {
  switch (thd->lex->sql_command) {
    case SQLCOM_CREATE_TABLE:
    case SQLCOM_CREATE_SEQUENCE:
      return thd->lex->tmp_table() ? Verdict::kRun : FollowCreate(thd);
    case SQLCOM_ALTER_TABLE:
    case SQLCOM_CREATE_INDEX:
    case SQLCOM_DROP_INDEX:
      return FollowAlter(thd);
    case SQLCOM_RENAME_TABLE:
      return FollowRename(thd);
    case SQLCOM_CREATE_DB:
      return FollowCreateDatabase(thd);
    case SQLCOM_DROP_TABLE:
      return thd->lex->tmp_table() ? Verdict::kRun : Verdict::kSkip;
    case SQLCOM_ALTER_DB:
    case SQLCOM_ALTER_SEQUENCE:
    case SQLCOM_DROP_SEQUENCE:
      return Verdict::kRun;
    case SQLCOM_INSERT:
    case SQLCOM_INSERT_SELECT:
    case SQLCOM_REPLACE:
    case SQLCOM_REPLACE_SELECT:
    case SQLCOM_LOAD:
    case SQLCOM_UPDATE:
    case SQLCOM_UPDATE_MULTI:
    case SQLCOM_DELETE:
    case SQLCOM_DELETE_MULTI:
    case SQLCOM_SELECT:  // Of a function that changes rows.
    case SQLCOM_DO:
      return ChangeRowsByStatement(thd);
    default:
      return Verdict::kSkip;
  }
}

Result<Verdict> Judge(THD* thd) {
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
      return Verdict::kRun;
    default:
      if (CrossesFilter(thd)) {
        if (IsAccepted(thd)) return Verdict::kSkip;
        return AskOperator(thd,
                           "it cannot follow rows to or from a table that a filter leaves out, "
                           "and will skip the statement");
      }
      if (IsNotFollowed(thd)) return Verdict::kSkip;
      if (thd->wait_for_prior_commit() != 0) return Stopped();
      return JudgeChange(thd);
  }
}

void Examine(THD* thd) {
  const Result<Verdict> verdict = Guarded([&] { return Judge(thd); });
  if (thd->is_error()) return;
  if (!verdict) {
    Raise(verdict.error(), "");
  } else if (*verdict == Verdict::kSkip) {
    // As for a statement that a filter leaves out, even if it failed halfway on the primary.
    thd->slave_expected_error = 0;
    my_error(ER_SLAVE_IGNORED_TABLE, MYF(0));
  }
}

}  // namespace

Status KeepHistory() {
  HookReplicatedStatements(Examine);
  return TestStatementHook();
}

}  // namespace coldbase::mariadb

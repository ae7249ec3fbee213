#include "cli/tiering_commands.h"

#include <algorithm>
#include <iostream>
#include <vector>

#include "base/guard.h"
#include "base/interrupt.h"
#include "cli/json_output.h"
#include "cli/text_output.h"
#include "tiering/archived_table/renames.h"
#include "tiering/doctor.h"
#include "tiering/history_check.h"
#include "tiering/history_setup.h"
#include "tiering/init.h"
#include "tiering/relink.h"
#include "tiering/rotate.h"
#include "tiering/servers/visibility.h"
#include "tiering/store_takeover.h"
#include "tiering/takeover.h"
#include "tiering/tier.h"
#include "tiering/tiered/renamed_table.h"
#include "tiering/verify.h"

namespace coldbase::cli {
namespace {

using tiering::Policy;
using tiering::Servers;
using tiering::TablePolicy;
using Tables = std::vector<TablePolicy>;

Result<Tables> ChooseTables(const Flags& flags, const Policy& policy) {
  if (flags.tables.empty()) return policy.tables;
  Tables tables;
  for (const sql::TableName& name : flags.tables) {
    const TablePolicy& table = tables.emplace_back(policy.For(name));
    const bool needs_policy =
        flags.command == Command::kRotate || flags.command == Command::kStatus;
    if (needs_policy && !table.keep_hot && table.where.empty()) {
      return Fail(ErrorCode::kInvalidArgument,
                  flags.config + " has no [[table]] for " + name.Shown());
    }
  }
  return tables;
}

// Builds the policy for `coldbase archive`. The condition comes from the flags. The policy file
// supplies only `tiered`, the time column and the design of the cold table, and flags override
// the last two.
TablePolicy ForArchive(const Flags& flags, const TablePolicy& listed) {
  TablePolicy table{.name = listed.name,
                    .where = flags.selection.condition,
                    .time_column = listed.time_column,
                    .tiered = listed.tiered,
                    .cold = listed.cold};
  if (!flags.time_column.empty()) table.time_column = flags.time_column;
  if (!flags.cold.key.empty()) table.cold.key = flags.cold.key;
  if (flags.cold.indexes) table.cold.indexes = flags.cold.indexes;
  if (!flags.cold.options.empty()) table.cold.options = flags.cold.options;
  return table;
}

Status RunOnTable(Servers& servers, const Flags& flags, const TablePolicy& table) {
  switch (flags.command) {
    case Command::kTier:
      return TierTable(servers, table.name);
    case Command::kUntier:
      return UntierTable(servers, table.name);
    case Command::kArchive:
      return Rotate(servers, ForArchive(flags, table));
    case Command::kRestore:
      return Restore(servers, table.name, flags.selection);
    case Command::kRelease:
      return Release(servers, table.name, flags.selection);
    case Command::kTakeover:
      return TakeOver(servers, table.name);
    case Command::kReinstate:
      return Reinstate(servers, table.name, *flags.from_table);
    case Command::kRelink:
      return Relink(servers, table.name, flags.from_table);
    case Command::kVerify:
      return Verify(servers, table, flags.accept);
    default:
      return Rotate(servers, table);
  }
}

// If one table fails, the error is reported and the other tables are still processed.
bool RunOnEachTable(Servers& servers, const Flags& flags, const Tables& tables, Console& console) {
  for (const TablePolicy& table : tables) {
    console.Begin(table.name.Shown());
    Status done = CheckInterrupt();
    if (done) done = CatchExceptions([&] { return RunOnTable(servers, flags, table); });
    if (!done) console.Failed(tiering::WithNewName(servers.hot(), table.name, done.error()));
    if (!done && !CheckInterrupt()) break;
  }
  console.PrintSummary();
  if (flags.json) std::cout << AsJson(console, flags.servers.execute);
  return !console.failed();
}

Status CheckCanListTables(Servers& servers) {
  constexpr std::string_view kAlternative = "name the tables";
  CB_TRY(tiering::CheckSeesAllTables(servers.hot(), "the server", kAlternative));
  if (!servers.two_servers()) return {};
  CB_ASSIGN(sql::Connection* const cold, servers.Cold());
  return tiering::CheckSeesAllTables(*cold, "the cold server", kAlternative);
}

// If no table is named, a takeover covers every archived table on the server, whatever the policy
// lists.
Result<bool> RunTakeover(Servers& servers, const Flags& flags, Tables tables, Console& console) {
  if (flags.as_copy) {
    CB_TRY(JoinAsNewServer(servers));
    return RunOnEachTable(servers, flags, {}, console);
  }
  if (flags.tables.empty()) CB_TRY(CheckCanListTables(servers));
  CB_ASSIGN(const bool readable, TakeOverStore(servers));
  if (!readable) return RunOnEachTable(servers, flags, {}, console);
  if (flags.tables.empty()) {
    tables.clear();
    CB_ASSIGN(const auto names, tiering::ListArchivedTablesOnBothServers(servers));
    for (const sql::TableName& name : names) tables.push_back({.name = name});
  }
  return RunOnEachTable(servers, flags, tables, console);
}

Result<bool> ShowPage(Servers& servers, const Flags& flags, const TablePolicy& table,
                      Console& console) {
  tiering::PageRequest request = flags.page;
  request.table = table.name;
  request.time_column = flags.time_column.empty() ? table.time_column : flags.time_column;
  console.Begin(table.name.Shown());
  CB_ASSIGN(const tiering::Page page, ReadPage(servers, request));
  CB_TRY(servers.zone_status());
  std::cout << (flags.json ? AsJson(page, console.reports().back().notes) : AsText(page));
  return true;
}

Result<bool> ShowStatus(const Flags& flags, const Tables& tables) {
  const auto examined = StatusOf(flags.servers, tables);
  if (!examined && !flags.prometheus) return Fail(examined.error());
  std::vector<tiering::TableStatus> found;
  if (examined) {
    found = *examined;
  } else {
    // The server cannot be reached. Each table still gets its metrics, because an alert cannot fire
    // on a gauge that is absent.
    for (const TablePolicy& table : tables)
      found.push_back({.name = table.name.Shown(), .error = examined.error()});
  }
  std::cout << (flags.json ? AsJson(found) : flags.prometheus ? AsMetrics(found) : AsText(found));
  if (!examined) return Fail(examined.error());
  return std::ranges::all_of(found, &tiering::TableStatus::ok);
}

bool ShowFindings(const Flags& flags, const std::vector<tiering::Finding>& findings) {
  std::cout << (flags.json ? AsJson(findings) : AsText(findings));
  return std::ranges::all_of(findings, &tiering::Finding::ok);
}

bool CheckReplica(Servers& servers, const Flags& flags) {
  std::vector<tiering::Finding> findings = CheckHistoryReplica(servers);
  if (const Status sees = tiering::CheckSeesAllTables(servers.hot(), "the primary"); !sees)
    findings.push_back({"privileges", false, sees.error().message});
  return ShowFindings(flags, findings);
}

bool SetUpReplica(Servers& servers, const Flags& flags, Console& console) {
  console.Begin("history replica");
  const Status done = SetUpHistoryReplica(servers, flags.replication_defaults_file);
  if (!done) console.Failed(done.error());
  console.PrintSummary();
  if (flags.json) std::cout << AsJson(console, flags.servers.execute);
  return done.has_value();
}

Status GatherColumnAnswers(Flags& flags, const Policy& policy) {
  for (const TablePolicy& table : policy.tables) {
    for (const auto& [column, text] : table.cold_values)
      flags.servers.cold_values.push_back({table.name, {column, text}});
  }
  if (flags.cold_values.empty() && flags.servers.kept_cold_columns.empty()) return {};
  CB_ASSIGN(const Tables tables, ChooseTables(flags, policy));
  if (tables.size() != 1) {
    return Fail(ErrorCode::kInvalidArgument,
                "--cold-value and --keep-cold-column are for one table; name it as DB.TABLE");
  }
  for (const tiering::ColdValue& value : flags.cold_values)
    flags.servers.cold_values.emplace_back(tables.front().name, value);
  return {};
}

void GatherTimeUnits(Flags& flags, const Policy& policy) {
  for (const TablePolicy& table : policy.tables) {
    if (table.time_unit) flags.servers.time_units.emplace_back(table.name, *table.time_unit);
  }
  if (flags.time_unit)
    flags.servers.time_units.emplace_back(flags.tables.front(), *flags.time_unit);
}

Status ApplyHistorySetting(Flags& flags, const Policy& policy) {
  if (policy.tables.empty() || !policy.tables.front().on_replica) return {};
  flags.servers.cold_is_replica = true;
  if (flags.command != Command::kRestore && flags.command != Command::kRelease &&
      flags.command != Command::kVerify && flags.command != Command::kPage) {
    return {};
  }
  return Fail(ErrorCode::kUnsupported,
              "with history = \"replica\" there is no cold table; query the history replica, and "
              "check it with `coldbase history check`");
}

}  // namespace

Result<bool> RunTiering(Flags& flags, Console& console) {
  console.ExplainFullServerDisk();
  Policy policy;
  if (!flags.config.empty()) {
    CB_ASSIGN(policy, Policy::Load(flags.config));
  }
  if (!flags.servers.cold && policy.cold_defaults_file)
    flags.servers.cold = {.defaults_file = policy.cold_defaults_file};
  CB_TRY(ApplyHistorySetting(flags, policy));
  CB_TRY(GatherColumnAnswers(flags, policy));
  GatherTimeUnits(flags, policy);
  if (flags.command == Command::kDoctor)
    return ShowFindings(flags, Diagnose(flags.servers, policy));
  CB_ASSIGN(Tables tables, ChooseTables(flags, policy));
  if (flags.command == Command::kStatus) return ShowStatus(flags, tables);
  CB_ASSIGN(const auto servers, Servers::Open(flags.servers, console));
  if (flags.command == Command::kCheckHistory) return CheckReplica(*servers, flags);
  if (flags.command == Command::kSetUpHistory) return SetUpReplica(*servers, flags, console);
  for (TablePolicy& table : tables) {
    if (table.names_periods) continue;
    CB_ASSIGN(table.name, servers->Resolve(table.name));
  }
  if (flags.command == Command::kTakeover) return RunTakeover(*servers, flags, tables, console);
  if (flags.command == Command::kPage) return ShowPage(*servers, flags, tables.front(), console);
  if (flags.command != Command::kInit) return RunOnEachTable(*servers, flags, tables, console);
  CB_ASSIGN(const auto suggestions, SuggestPolicy(*servers, flags.databases));
  // An account can rotate only the tables that it sees, so a partial policy is still of use.
  if (flags.databases.empty()) {
    const Status sees =
        tiering::CheckSeesAllTables(servers->hot(), "the server", "name the databases");
    if (!sees) console.Note("warning: " + sees.error().message);
  }
  std::cout << (flags.json ? AsJson(suggestions) : WritePolicy(suggestions));
  return true;
}

}  // namespace coldbase::cli

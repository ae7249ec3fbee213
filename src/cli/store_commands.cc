#include "cli/store_commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <system_error>

#include "admin/store_upgrade.h"
#include "admin/target_file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/text.h"
#include "tiering/servers/disk_space.h"
#include "tiering/servers/servers.h"
#include "tiering/tiered/expired_copy.h"

namespace coldbase::cli {
namespace {

using admin::Dropped;
using admin::Holding;
using admin::SqlTable;

std::string ShowServer(db::ServerId server) { return fmt::format("{:016x}", server); }

Json StoreJson(const std::vector<SqlTable>& tables) {
  return Array(tables, [](const SqlTable& table) {
    return Json{{"table", admin::Shown(table.stored_name)},
                {"kind", table.kind},
                {"partitions", table.partitions},
                {"rows", table.rows},
                {"bytes", table.bytes}};
  });
}

Json StoreJson(const std::vector<Holding>& holdings) {
  return Array(holdings, [](const Holding& holding) {
    return Json{
        {"server", ShowServer(holding.server)}, {"kind", holding.kind}, {"what", holding.what}};
  });
}

Json DroppedJson(const Dropped& drop) {
  return {{"database", drop.name.database},
          {"table", drop.name.table},
          {"id", drop.id},
          {"partitions", drop.partitions},
          {"rows", drop.rows},
          {"bytes", drop.bytes},
          {"dropped_at", drop.dropped_at},
          {"kept_until", drop.kept_until}};
}

std::string StoreText(const std::vector<SqlTable>& tables) {
  if (tables.empty()) return "The store has no tables.\n";
  std::vector<Cells> lines{{"TABLE", "KIND", "PARTITIONS", "ROWS", "SIZE"}};
  for (const SqlTable& table : tables) {
    const bool packed = table.kind == "PACKED" || table.kind == "TIERED";
    lines.push_back({admin::Shown(table.stored_name), table.kind,
                     table.partitions == 0 ? "" : std::to_string(table.partitions),
                     packed ? std::to_string(table.rows) : "",
                     packed ? FormatSize(table.bytes) : ""});
  }
  return Aligned(std::move(lines));
}

std::string StoreText(const std::vector<Holding>& holdings) {
  std::vector<Cells> lines{{"SERVER", "HOLDS", "FOR"}};
  for (const Holding& holding : holdings)
    lines.push_back({ShowServer(holding.server), holding.kind, holding.what});
  return Aligned(std::move(lines));
}

Result<admin::CopyReport> RunCopy(const admin::CopyRequest& request, bool execute) {
  const auto copy = [&] {
    return admin::Copy(request, execute, [](std::uint64_t) { return CheckInterrupt(); });
  };
  if (request.to.in_hbase()) return copy();
  const std::string& file = request.to.place;
  CB_TRY(admin::CheckTargetDirectory(file));
  std::error_code ignored;
  const bool is_new = std::filesystem::symlink_status(file, ignored).type() ==
                      std::filesystem::file_type::not_found;
  Result<admin::CopyReport> report = copy();
  // Another copy to the same new file removes it if that copy fails.
  if (report && execute && !std::filesystem::exists(file, ignored))
    return Fail(ErrorCode::kMissing, file + " was removed during the copy; run again");
  if (report) return report;
  Error error = report.error();
  if (tiering::IsOutOfSpace(Fail(error)) && Contains(error.message, file + ":"))
    error.message += fmt::format("; the disk that holds {} has no room for the copy", file);
  if (execute && is_new && admin::RemoveUnfinishedTarget(file))
    error.message += "; the unfinished file was removed";
  return Fail(std::move(error));
}

Result<std::string> CopyStore(const Flags& flags, Console& console) {
  const bool execute = flags.servers.execute;
  CB_ASSIGN(const auto report, RunCopy(flags.store.copy, execute));
  if (!report.left_out.empty()) {
    for (const std::string& note : report.notes) console.Note(note);
    return Fail(ErrorCode::kCorrupt,
                fmt::format("{} {}, but not {}", execute ? "copied" : "would copy",
                            FormatCount(report.tables.size(), "table"),
                            fmt::join(report.left_out, "; nor ")));
  }
  if (flags.json)
    return Dump({{"ok", true},
                 {"executed", execute},
                 {"tables", StoreJson(report.tables)},
                 {"notes", report.notes}});
  for (const std::string& note : report.notes) console.Note(note);
  if (report.tables.empty()) return kNothingToDo;
  return StoreText(report.tables) +
         (execute ? fmt::format("Copied {}.\n", FormatCount(report.tables.size(), "table"))
                  : kOnlyPlanned);
}

Result<std::string> ListStore(const Flags& flags) {
  CB_ASSIGN(const auto access, admin::Access::Open(flags.store.copy.from, admin::Use::kRead));
  const admin::Inventory found = admin::TakeInventory(*access->database().Current());
  if (flags.json)
    return Dump(
        {{"ok", true}, {"tables", StoreJson(found.tables)}, {"held", StoreJson(found.holdings)}});
  return StoreText(found.tables) + (found.holdings.empty() ? "" : '\n' + StoreText(found.holdings));
}

Json ColumnJson(const table::Column& column) {
  return {{"name", column.name},
          {"type", column.type_name},
          {"nullable", column.nullable},
          {"collation", column.collation.empty() ? Json() : Json(column.collation)}};
}

Result<std::string> ShowStoredTable(const Flags& flags) {
  CB_ASSIGN(const auto sample, admin::ShowTable(flags.store.copy.from, flags.store.show));
  if (flags.json) {
    const auto row_json = [](const auto& row) { return Array(row, OrNull<std::string>); };
    return Dump({{"ok", true},
                 {"columns", Array(sample.columns, ColumnJson)},
                 {"rows", Array(sample.rows, row_json)}});
  }
  std::vector<Cells> columns{{"COLUMN", "TYPE", "NULL", "COLLATION"}};
  std::vector<Cells> rows(1);
  for (const table::Column& column : sample.columns) {
    columns.push_back(
        {column.name, column.type_name, column.nullable ? "YES" : "NO", column.collation});
    rows.front().push_back(column.name);
  }
  for (const auto& row : sample.rows) {
    Cells& cells = rows.emplace_back();
    for (const auto& value : row) cells.push_back(value.value_or("NULL"));
  }
  return Aligned(std::move(columns)) + (sample.rows.empty() ? "" : '\n' + Aligned(std::move(rows)));
}

Result<std::string> ReleaseServer(const Flags& flags) {
  const bool execute = flags.servers.execute;
  CB_ASSIGN(const auto freed, admin::Release(flags.store.copy.from, flags.store.release, execute));
  if (flags.json)
    return Dump({{"ok", true}, {"executed", execute}, {"released", StoreJson(freed)}});
  if (freed.empty()) return kNothingToDo;
  return StoreText(freed) + (execute ? "Released.\n" : kOnlyPlanned);
}

Result<std::string> UpgradeStore(const Flags& flags) {
  const bool execute = flags.servers.execute;
  CB_ASSIGN(const auto report, admin::UpgradeStore(flags.store.copy.from, execute));
  const bool needed = report.from_format != report.to_format;
  std::vector<std::string> servers;
  std::ranges::transform(report.servers, std::back_inserter(servers), ShowServer);
  const admin::Inventory& found = report.inventory;
  if (flags.json) {
    return Dump({{"ok", true},
                 {"executed", execute},
                 {"needed", needed},
                 {"from_format", report.from_format},
                 {"to_format", report.to_format},
                 {"tables", StoreJson(found.tables)},
                 {"servers", servers},
                 {"held", StoreJson(found.holdings)}});
  }
  if (!needed) return fmt::format("The store is in format {} already.\n", report.to_format);
  std::string text = fmt::format(
      "{} the store, with {}, from format {} to format {}.\n"
      "Servers of older releases cannot use the upgraded store, and there is no way back.\n",
      execute ? "Upgraded" : "Would upgrade", FormatCount(found.tables.size(), "table"),
      report.from_format, report.to_format);
  if (!servers.empty())
    text += fmt::format("Servers that have written to it: {}\n", fmt::join(servers, ", "));
  if (!found.holdings.empty()) text += '\n' + StoreText(found.holdings);
  return text + (execute ? "" : kOnlyPlanned);
}

Result<std::string> ListDrops(sql::Connection& connection, const Flags& flags) {
  CB_ASSIGN(const auto drops, admin::ListDropped(connection));
  if (flags.json) return Dump({{"ok", true}, {"dropped", Array(drops, DroppedJson)}});
  if (drops.empty()) return "No dropped table is kept.\n";
  std::vector<Cells> lines{
      {"TABLE", "ID", "PARTITIONS", "ROWS", "SIZE", "DROPPED (UTC)", "KEPT UNTIL"}};
  for (const Dropped& drop : drops) {
    lines.push_back({drop.name.Shown(), std::to_string(drop.id),
                     drop.partitions == 0 ? "" : std::to_string(drop.partitions),
                     std::to_string(drop.rows), FormatSize(drop.bytes), drop.dropped_at,
                     drop.kept_until});
  }
  return Aligned(std::move(lines));
}

constexpr const char* kLocalCopy =
    "Replicas do not get this copy, and stop at a logged statement that reads it. `coldbase "
    "reinstate` prints statements that are safe for them.\n";

Result<std::string> UndropOrList(const Flags& flags) {
  const admin::UndropRequest& request = flags.store.undrop;
  CB_ASSIGN(const auto connection, sql::Connection::Open(flags.servers.hot));
  if (!request.table) return ListDrops(*connection, flags);
  const bool execute = flags.servers.execute;
  const bool local = tiering::IsNameOfExpiredCopy(*request.table);
  if (local && execute) CB_TRY(tiering::StopLogging(*connection));
  CB_ASSIGN(const Dropped drop, admin::Undrop(*connection, *request.table, request, execute));
  const std::string name = request.as.value_or(drop.name).Shown();
  if (flags.json)
    return Dump({{"ok", true}, {"executed", execute}, {"table", DroppedJson(drop)}, {"as", name}});
  return Printable(fmt::format("{} {}, dropped at {} UTC with {}, as {}",
                               execute ? "Brought back" : "Would bring back", drop.name.Shown(),
                               drop.dropped_at, FormatCount(drop.rows, "row"), name)) +
         '\n' + (local ? kLocalCopy : "") + (execute ? "" : kOnlyPlanned);
}

Result<std::string> StoreOutput(const Flags& flags, Console& console) {
  switch (flags.command) {
    case Command::kCopyStore:
      return CopyStore(flags, console);
    case Command::kListStore:
      return ListStore(flags);
    case Command::kUpgradeStore:
      return UpgradeStore(flags);
    case Command::kShowTable:
      return ShowStoredTable(flags);
    case Command::kReleaseServer:
      return ReleaseServer(flags);
    default:
      console.ExplainFullServerDisk();
      return UndropOrList(flags);
  }
}

}  // namespace

bool IsStoreCommand(Command command) {
  return command == Command::kCopyStore || command == Command::kListStore ||
         command == Command::kShowTable || command == Command::kReleaseServer ||
         command == Command::kUpgradeStore || command == Command::kUndrop;
}

Status RunOnStore(const Flags& flags, Console& console) {
  CB_ASSIGN(const std::string output, StoreOutput(flags, console));
  std::cout << output;
  return {};
}

}  // namespace coldbase::cli

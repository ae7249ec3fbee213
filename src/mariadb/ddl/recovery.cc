#include "mariadb/ddl/recovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "base/crash_point.h"
#include "base/durable_file.h"
#include "base/guard.h"
#include "base/log.h"
#include "format/record.h"
#include "mariadb/workarounds/definition_files.h"
#include "mariadb/workarounds/partitioned_alter.h"

namespace coldbase::mariadb {
namespace {

Result<std::optional<db::DictionaryEntry>> ReadEntryOf(const std::string& name) {
  return ReadDictionaryEntry(PathOf(name));
}

// The files of an HBASE table are a cache of the catalog. If a crash has left them incomplete, they
// are removed, and the server discovers the table again.
Status RemoveFilesUnlessWhole(const db::SqlTable& table) {
  CB_ASSIGN(const auto files, ReadTableFiles(PathOf(table.name)));
  const bool whole =
      files && (!files->is_hbase() || std::ranges::equal(files->partitions, table.partitions, {},
                                                         {}, &db::Partition::name));
  if (!whole) RemoveDefinitionFiles(PathOf(table.name));
  return {};
}

// The server renames a table's .par file before its .frm file, and cannot take the first rename
// back without the second. The file is moved back here if it is found, because an upgraded store
// may have no definition from which to discover the table.
Status MovePartitionListBack(const db::DdlIntent& intent, const db::SqlTable& table) {
  const std::string path = PathOf(table.name);
  CB_ASSIGN(const auto files, ReadTableFiles(path));
  if (!files || !files->is_hbase() || !files->partitions.empty()) return {};
  std::vector<std::string> expected;
  expected.reserve(table.partitions.size());
  for (const db::Partition& partition : table.partitions) expected.push_back(partition.name);
  for (const std::string& name : intent.names) {
    if (std::filesystem::exists(PathOf(name) + ".frm")) continue;
    CB_ASSIGN(const auto listed, ReadPartitionNames(PathOf(name)));
    if (!std::ranges::is_permutation(listed, expected)) continue;
    std::filesystem::rename(PathOf(name) + ".par", path + ".par");
    return SyncDirectory(std::filesystem::path(path).parent_path());
  }
  return {};
}

// If a table's .par file and its .frm file are still apart, both are removed, so that the server
// discovers the table again. A .par file without its table is left alone otherwise, because it may
// be all that lists the partitions of another engine's table.
Status RemoveSeparatedFiles(const db::DdlIntent& intent) {
  std::vector<std::string> lacking_list;
  std::vector<std::string> needing_no_list;
  for (const std::string& name : intent.names) {
    CB_ASSIGN(const auto files, ReadTableFiles(PathOf(name)));
    if (!files || !files->partitioned) {
      needing_no_list.push_back(name);
    } else if (files->is_hbase() && files->partitions.empty()) {
      lacking_list.push_back(name);
    }
  }
  if (lacking_list.empty()) return {};
  for (const std::string& name : needing_no_list) std::filesystem::remove(PathOf(name) + ".par");
  for (const std::string& name : lacking_list) RemoveDefinitionFiles(PathOf(name));
  return {};
}

Status RepairFiles(const db::DdlIntent& intent) {
  if (intent.kind == db::DdlKind::kRename) {
    for (const db::SqlTable& table : intent.before) CB_TRY(MovePartitionListBack(intent, table));
    return RemoveSeparatedFiles(intent);
  }
  const bool changes_definition = intent.kind == db::DdlKind::kAlter ||
                                  intent.kind == db::DdlKind::kAttach ||
                                  intent.kind == db::DdlKind::kDetach;
  if (!changes_definition || intent.server_data.empty()) return {};
  CB_ASSIGN(const auto installed, db::FindInstalledName(intent, ReadEntryOf));
  if (!installed) {
    CB_TRY(RemoveSeparatedFiles(intent));
    for (const db::SqlTable& table : intent.before) CB_TRY(RemoveFilesUnlessWhole(table));
    return {};
  }
  CB_ASSIGN(const auto record, format::DecodeRecord<AlterRecord>(intent.server_data));
  return FinishPartitionedAlter(record, PathOf(intent.names.front()), PathOf(*installed));
}

}  // namespace

// The server never finishes a rename or an exchange in its recovery. It always undoes them.
void NoteRenameInRecovery(db::Database& database, const TableName& from, const TableName& to) {
  CrashPoint("naming");
  for (const db::DdlIntent& intent : database.ddl().Interrupted()) {
    const auto concerns = [&](const TableName& name) {
      return intent.Covers(name.table) ||
             (name.work_table && intent.kind == db::DdlKind::kExchange);
    };
    const bool undoes =
        intent.kind == db::DdlKind::kRename || intent.kind == db::DdlKind::kExchange;
    if (undoes && concerns(from) && concerns(to)) database.ddl().MarkRollingBack(intent.id);
  }
}

Status NoteDropInRecovery(db::Database& database, const TableName& name) {
  CrashPoint("naming");
  if (name.work_table) return {};
  bool interrupted = false;
  for (const db::DdlIntent& intent : database.ddl().Interrupted()) {
    if (!intent.Covers(name.table)) continue;
    if (intent.kind != db::DdlKind::kCreate) return {};
    database.ddl().MarkRollingBack(intent.id);
    interrupted = true;
  }
  const std::string path = PathOf(name.table);
  CB_ASSIGN(const auto files, ReadTableFiles(path));
  if (files && !files->is_hbase()) return {};
  // The server undoes the CREATE of a partitioned table as if the table had no partitions, and
  // would leave the .par file.
  if (!name.is_partition() && (!files || files->partitioned)) {
    std::filesystem::remove(path + ".par");
    return {};
  }
  // What is left is a DROP TABLE that was killed before it reached the engine. For a partitioned
  // table the server has deleted the .par file by now, unless it is dropping single partitions. In
  // a shared store the table stays, since other servers may have written to it in the meantime.
  const bool drops_table = files && (!name.is_partition() || files->partitions.empty());
  if (drops_table && !interrupted && !database.settings().shared)
    database.ddl().QueueDrop(name.table, files->version, database.settings().drop_retention_ms);
  return {};
}

void RecoverInterruptedDdl(db::Database& database) {
  for (const db::DdlIntent& intent : database.ddl().Interrupted()) {
    const Status recovered = CatchExceptions([&]() -> Status {
      CB_TRY(RepairFiles(intent));
      return database.ddl().Recover(intent, ReadEntryOf);
    });
    if (recovered) continue;
    Log(LogLevel::kError,
        fmt::format("the recovery of interrupted DDL on {} failed: {}. No rows have been dropped. "
                    "Mend the cause, and restart the server",
                    intent.names.front(), recovered.error().message));
  }
}

}  // namespace coldbase::mariadb

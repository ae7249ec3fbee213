#include "mariadb/ddl/partition_recovery.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>
#include <vector>

#include "base/durable_file.h"
#include "base/log.h"
#include "mariadb/ddl/names.h"
#include "mariadb/engine.h"
#include "mariadb/sharing/frm.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kEngineByteOfFrm = 3;

// The files with one extension that lack their twin with the other, without the extension.
std::vector<fs::path> Unpaired(const fs::path& database, const char* has, const char* lacks) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(database, unreadable)) {
    fs::path file = entry.path();
    if (file.extension() == has && !fs::exists(file.replace_extension(lacks))) {
      found.push_back(file.replace_extension());
    }
  }
  return found;
}

Status RenameList(const std::string& from_path, const std::string& to_path) {
  std::error_code error;
  fs::rename(from_path + ".par", to_path + ".par", error);
  if (!error || error == std::errc::no_such_file_or_directory) return {};
  return Fail(ErrorCode::kInternal, "cannot rename " + from_path + ".par: " + error.message() +
                                        "; check the data directory's permissions and space");
}

// To finish the ALTER of a partitioned table, the server calls the partitions' engine as if there
// were none. That leaves their list behind, and the old partitions. Otherwise this changes nothing.
Status FinishAlter(const std::string& from_path, const std::string& to_path,
                   const TableName& copy) {
  CB_TRY(RenameList(from_path, to_path));
  constexpr std::string_view kCopy = "/#sql-alter-";
  std::string original = copy.stored;
  const std::size_t place = original.find(kCopy);
  if (copy.partition || place == std::string::npos) return {};
  original.replace(place, kCopy.size(), "/#sql-backup-");
  return TheDatabase().DropTable(original, db::OutagePolicy::kUnchecked);
}

// The same for an instant ALTER that renames the table, whose .frm file has yet to move.
Status FinishInstantRename(const TableName& from, const TableName& to) {
  if (!fs::exists(PathOf(from.base) + ".par")) return {};
  CB_ASSIGN(const auto description, DescribeFromFiles(from.base));
  if (!description || description->par.empty()) return {};
  for (const std::string& part : description->parts)
    CB_TRY(
        TheDatabase().RenameTable(from.base + part, to.base + part, db::OutagePolicy::kUnchecked));
  return RenameList(PathOf(from.base), PathOf(to.base));
}

Status FinishIn(const fs::path& database) {
  std::vector<fs::path> copies = Unpaired(database, ".par", ".frm");
  std::erase_if(copies, [](const fs::path& copy) {
    return !copy.filename().string().starts_with("#sql-alter-");
  });
  if (copies.empty()) return {};
  std::vector<fs::path> tables;
  for (const fs::path& table : Unpaired(database, ".frm", ".par")) {
    const auto file = ReadWholeFile(table.string() + ".frm");
    if (!file) return Fail(file.error());
    const std::string frm = file->value_or("");
    if (frm.size() > kEngineByteOfFrm && frm[kEngineByteOfFrm] == DB_TYPE_PARTITION_DB) {
      tables.push_back(table);
    }
  }
  if (copies.size() == 1 && tables.size() == 1) {
    CB_TRY(RenameTable(nullptr, copies.front().c_str(), tables.front().c_str()));
    return {};
  }
  for (const fs::path& table : tables) {
    Log(LogLevel::kError, fmt::format("a crash left {} without its .par file. Its rows are kept, "
                                      "under one of the #sql-alter names in that folder",
                                      table.string()));
  }
  return {};
}

}  // namespace

Status RenamePartitionsToo(const char* from_path, const char* to_path) {
  const TableName from(from_path, TheDatabase().server());
  const TableName to(to_path, TheDatabase().server());
  if (from.work_table) return to.work_table ? Status() : FinishAlter(from_path, to_path, from);
  return from.partition ? Status() : FinishInstantRename(from, to);
}

Status FinishPartitionedAlters() {
  for (const fs::directory_entry& entry : fs::directory_iterator(mysql_real_data_home)) {
    if (entry.is_directory()) CB_TRY(FinishIn(entry.path()));
  }
  return {};
}

Status UndoPartitionedCreates() {
  for (const std::string& path : std::exchange(TheEngine().dropped_in_recovery, {})) {
    // With a .frm file, a later step has given the name to another table.
    if (!fs::exists(path + ".par") || fs::exists(path + ".frm")) continue;
    const TableName name(path, TheDatabase().server());
    CB_TRY(TheDatabase().ChangeName({.from = name.base, .undoes_create = true},
                                    db::OutagePolicy::kUnchecked));
    RemoveDefinitionFiles(path);
  }
  return {};
}

}  // namespace coldbase::mariadb

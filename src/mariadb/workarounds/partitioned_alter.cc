#include "mariadb/workarounds/partitioned_alter.h"

#include <fmt/core.h>

#include <filesystem>
#include <functional>
#include <memory>

#include "base/crash_point.h"
#include "base/durable_file.h"
#include "base/guard.h"

// The server exports these for InnoDB's background threads, and declares them in no header.
// NOLINTBEGIN(readability-identifier-naming)
MYSQL_THD create_background_thd();
void destroy_background_thd(MYSQL_THD thd);
void* thd_attach_thd(MYSQL_THD thd);
void thd_detach_thd(void* mysys_var);
// NOLINTEND(readability-identifier-naming)

namespace coldbase::mariadb {
namespace {

// An engine names its tables by paths relative to the data directory, such as "./shop/t#P#p0".
std::string PartitionPathOf(const std::filesystem::path& table, const std::string& partition) {
  return fmt::format("./{}/{}#P#{}", table.parent_path().filename().string(),
                     table.filename().string(), partition);
}

// Does one step for each partition, and passes over the partitions that the engine does not have.
// `step` returns a handler error.
Status ForEachPartitionIn(const std::string& engine, const std::vector<std::string>& partitions,
                          const std::function<int(handler&, const std::string&)>& step) {
  THD* const outer = current_thd;
  THD* const thd = create_background_thd();
  set_current_thd(nullptr);
  void* const mysys_var = thd_attach_thd(thd);
  Status status = CatchExceptions([&]() -> Status {
    const LEX_CSTRING name{engine.c_str(), engine.size()};
    plugin_ref plugin = ha_resolve_by_name(thd, &name, false);
    const std::unique_ptr<handler> file(
        plugin == nullptr ? nullptr : get_new_handler(nullptr, thd->mem_root, plugin_hton(plugin)));
    if (!file) return Fail(ErrorCode::kRefused, "engine " + engine + " is not loaded");
    for (const std::string& partition : partitions) {
      CrashPoint("repairing");
      const int error = step(*file, partition);
      thd->clear_error();
      if (error != 0 && !non_existing_table_error(error)) {
        return Fail(ErrorCode::kRefused, fmt::format("engine {} gave error {} for partition {}",
                                                     engine, error, partition));
      }
    }
    return {};
  });
  thd_detach_thd(mysys_var);
  destroy_background_thd(thd);
  set_current_thd(outer);
  return status;
}

Status MovePartitionList(const std::filesystem::path& from, const std::filesystem::path& to) {
  std::error_code error;
  std::filesystem::rename(from.string() + ".par", to.string() + ".par", error);
  if (!error) return SyncDirectory(to.parent_path());
  return Fail(ErrorCode::kRefused,
              fmt::format("cannot rename {}.par: {}", from.string(), error.message()));
}

// The server renames the .par file after the last partition. So does this, for a second crash.
Status MoveCopyIntoPlace(const TableFiles& installed, const std::filesystem::path& copy,
                         const std::filesystem::path& new_path) {
  if (!installed.is_hbase()) {
    CB_ASSIGN(const std::vector<std::string> partitions, ReadPartitionNames(copy));
    CB_TRY(ForEachPartitionIn(
        installed.engine, partitions, [&](handler& file, const std::string& partition) {
          return file.ha_rename_table(PartitionPathOf(copy, partition).c_str(),
                                      PartitionPathOf(new_path, partition).c_str());
        }));
  }
  return MovePartitionList(copy, new_path);
}

Status DropOriginalPartitions(const AlterRecord& record, const std::filesystem::path& table) {
  return ForEachPartitionIn(record.other_engine, record.other_partitions,
                            [&](handler& file, const std::string& partition) {
                              return file.ht->drop_table(file.ht,
                                                         PartitionPathOf(table, partition).c_str());
                            });
}

}  // namespace

AlterRecord RecordAlter(const THD& thd, const TableFiles& original) {
  const std::string suffix = fmt::format("{:x}-{:x}", current_pid, thd.thread_id);
  AlterRecord record{"#sql-alter-" + suffix, "#sql-backup-" + suffix};
  if (original.partitioned && !original.is_hbase()) {
    record.other_engine = original.engine;
    record.other_partitions = original.partitions;
  }
  return record;
}

Status FinishPartitionedAlter(const AlterRecord& record, const std::string& old_path,
                              const std::string& new_path) {
  namespace fs = std::filesystem;
  CB_ASSIGN(const auto installed, ReadTableFiles(new_path));
  if (!installed) return {};
  const std::string copy = fs::path(new_path).replace_filename(record.copy_file);
  const std::string backup = fs::path(old_path).replace_filename(record.backup_file);
  // If the table was renamed, and the old name has a .frm file, then some table is in use there.
  const bool old_name_is_ours = old_path == new_path || !fs::exists(old_path + ".frm");

  if (installed->partitioned && fs::exists(copy + ".par")) {
    CB_TRY(MoveCopyIntoPlace(*installed, copy, new_path));
  } else if (installed->partitioned && installed->partitions.empty() && old_name_is_ours &&
             fs::exists(old_path + ".par")) {
    // An instant ALTER makes no copy, and renames the original.
    CB_TRY(MovePartitionList(old_path, new_path));
  }
  if (!old_name_is_ours) return {};
  if (!record.other_engine.empty() && installed->is_hbase()) {
    CB_TRY(DropOriginalPartitions(record, backup));
    CB_TRY(DropOriginalPartitions(record, old_path));
    RemoveDefinitionFiles(backup);
  }
  if (!fs::exists(backup + ".frm")) fs::remove(backup + ".par");
  if (old_path != new_path || !installed->partitioned) fs::remove(old_path + ".par");
  return {};
}

}  // namespace coldbase::mariadb

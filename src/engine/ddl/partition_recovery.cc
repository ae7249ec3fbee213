#include "engine/ddl/partition_recovery.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>
#include <vector>

#include "base/durable_file.h"
#include "base/log.h"
#include "engine/ddl/names.h"
#include "engine/engine.h"
#include "engine/sharing/frm.h"

namespace coldbase::engine {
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

Status FinishPartitionedAlters() {
  for (const fs::directory_entry& entry : fs::directory_iterator(mysql_real_data_home)) {
    if (entry.is_directory()) CB_TRY(FinishIn(entry.path()));
  }
  return {};
}

Status UndoPartitionedCreates() {
  for (const std::string& path : std::exchange(TheEngine().dropped_in_recovery, {})) {
    // A later step has given the name to another table.
    if (fs::exists(path + ".frm")) continue;
    CB_ASSIGN(const auto par, ReadWholeFile(path + ".par"));
    // No partition is made before the list is whole.
    if (const auto parts = PartsIn(par.value_or(""))) {
      for (const std::string& part : *parts) CB_TRY(DropTable(nullptr, (path + part).c_str()));
    }
    RemoveDefinitionFiles(path);
  }
  return {};
}

}  // namespace coldbase::engine

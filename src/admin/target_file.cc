#include "admin/target_file.h"

#include <fmt/core.h>

#include <system_error>

#include "admin/access.h"
#include "admin/inventory.h"

namespace coldbase::admin {
namespace {

bool HasTables(const std::filesystem::path& file) {
  const auto access =
      Access::Open({.place = file.string(), .timeout = std::chrono::seconds(1)}, Use::kRead);
  return access && !TakeInventory(*(*access)->database().Current()).tables.empty();
}

}  // namespace

Status CheckTargetDirectory(const std::filesystem::path& file) {
  const std::filesystem::path directory = file.parent_path();
  // Any other error, such as a lack of permission, is reported when the file is opened.
  std::error_code error;
  if (directory.empty() || std::filesystem::exists(directory, error) || error) return {};
  return Fail(
      ErrorCode::kInvalidArgument,
      fmt::format("there is no directory {}; mount its volume, or create it", directory.string()));
}

bool RemoveUnfinishedTarget(const std::filesystem::path& file) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(file, error) || HasTables(file)) return false;
  if (!std::filesystem::remove(file, error)) return false;
  for (const char* suffix : {"-wal", "-shm", "-journal"})
    std::filesystem::remove(file.string() + suffix, error);
  return true;
}

}  // namespace coldbase::admin

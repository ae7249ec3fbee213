#include "store/sqlite_reserve.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <system_error>

namespace coldbase::store {
namespace {

constexpr std::uintmax_t kReserveBytes = std::uintmax_t{4} << 20;
// Other programs may take whatever space is freed, so the reserve is released in small steps.
constexpr std::uintmax_t kReserveStepBytes = std::uintmax_t{128} << 10;

std::filesystem::path ReserveOf(std::filesystem::path store_file) {
  return store_file += "-reserve";
}

std::uintmax_t BytesIn(const std::filesystem::path& reserve) {
  std::error_code missing;
  const std::uintmax_t bytes = std::filesystem::file_size(reserve, missing);
  return missing ? 0 : bytes;
}

// Returns zero or an errno value.
int Grow(const std::filesystem::path& reserve, std::uintmax_t missing_bytes) {
  // Check the free space first, because a failed fallocate keeps whatever it had allocated.
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(reserve.parent_path(), error);
  if (!error && disk.available < missing_bytes) return ENOSPC;
  const int descriptor = ::open(reserve.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return errno;
  const int outcome = ::posix_fallocate(descriptor, 0, kReserveBytes);
  ::close(descriptor);
  return outcome;
}

}  // namespace

Status FillReserve(const std::filesystem::path& store_file) {
  const std::filesystem::path reserve = ReserveOf(store_file);
  const std::uintmax_t bytes = BytesIn(reserve);
  const int error = bytes < kReserveBytes ? Grow(reserve, kReserveBytes - bytes) : 0;
  if (error == 0) return {};
  return Fail(ErrorCode::kRefused,
              fmt::format("the embedded store takes no rows until it can keep 4 MiB in {}: {}; "
                          "free some disk space",
                          reserve.string(), std::generic_category().message(error)));
}

void RefillReserve(const std::filesystem::path& store_file) {
  if (std::error_code missing; std::filesystem::exists(ReserveOf(store_file), missing))
    static_cast<void>(FillReserve(store_file));
}

bool ShrinkReserve(const std::filesystem::path& store_file) {
  const std::filesystem::path reserve = ReserveOf(store_file);
  const std::uintmax_t bytes = BytesIn(reserve);
  if (bytes == 0) return false;
  std::error_code error;
  std::filesystem::resize_file(reserve, bytes - std::min(bytes, kReserveStepBytes), error);
  return !error;
}

}  // namespace coldbase::store

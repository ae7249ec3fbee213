#include "base/locked_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace coldbase {
namespace {

// The file holds one byte of length, and then the contents.
class PosixLockedFile final : public LockedFile {
 public:
  explicit PosixLockedFile(const std::filesystem::path& path)
      : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0660)) {}
  PosixLockedFile(const PosixLockedFile&) = delete;
  PosixLockedFile& operator=(const PosixLockedFile&) = delete;
  ~PosixLockedFile() override {
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Sets errno if it fails.
  bool Lock() {
    // Sync the file, so that a newly created file keeps its FileId through a power cut.
    return descriptor_ >= 0 && flock(descriptor_, LOCK_EX | LOCK_NB) == 0 &&
           fsync(descriptor_) == 0 &&
           statx(descriptor_, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status_) == 0;
  }

  FileId id() const override {
    if ((status_.stx_mask & STATX_BTIME) == 0) return {.inode = status_.stx_ino};
    return {status_.stx_ino, static_cast<std::uint64_t>(status_.stx_btime.tv_sec) * 1'000'000'000 +
                                 status_.stx_btime.tv_nsec};
  }

  std::uint64_t lock_id() const override {
    std::string boot;
    if (!std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot)) return 0;
    return std::hash<std::string>()(fmt::format("{} {} {} {}", boot, status_.stx_dev_major,
                                                status_.stx_dev_minor, status_.stx_ino));
  }

  std::string Read() const override {
    std::array<char, 256> bytes{};
    if (pread(descriptor_, bytes.data(), bytes.size(), 0) <= 0) return "";
    return {bytes.data() + 1, static_cast<unsigned char>(bytes[0])};
  }

  void Write(std::string_view contents) override {
    const std::string bytes = static_cast<char>(contents.size()) + std::string(contents);
    std::ignore = pwrite(descriptor_, bytes.data(), bytes.size(), 0);
  }

 private:
  const int descriptor_;
  struct statx status_{};
};

}  // namespace

Result<std::unique_ptr<LockedFile>> OpenLockedFile(const std::filesystem::path& path) {
  auto file = std::make_unique<PosixLockedFile>(path);
  if (file->Lock()) return file;
  const std::string cause = errno == EWOULDBLOCK ? "another server is running in that directory"
                                                 : std::generic_category().message(errno);
  return Fail(ErrorCode::kRefused, fmt::format("cannot lock {}: {}", path.string(), cause));
}

}  // namespace coldbase

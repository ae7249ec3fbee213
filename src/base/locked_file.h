// A small file that one process locks exclusively and overwrites in place. The file is never
// replaced, so its inode and birth time distinguish the original from a copy.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>

#include "base/result.h"

namespace coldbase {

// Identifies a file across renames, reboots and remounts. A copy made file by file has a different
// id, but a copy of the whole device has the same id.
struct FileId {
  std::uint64_t inode = 0;
  std::uint64_t birth_ns = 0;  // Zero if the file system does not record it.

  // Inode numbers repeat between file systems, and some file systems renumber at each mount. So
  // compare birth times whenever both ids have one.
  bool SameAs(const FileId& other) const {
    return birth_ns != 0 && other.birth_ns != 0 ? birth_ns == other.birth_ns : inode == other.inode;
  }
  static auto Fields(auto& self) { return std::tie(self.inode, self.birth_ns); }
};

class LockedFile {
 public:
  virtual ~LockedFile() = default;

  virtual FileId id() const = 0;
  // Returns a hash of the boot id, the device and the inode, or zero if the boot id is unavailable.
  // Two processes with the same value have locked the same file on the same running machine. The
  // lock is exclusive, so the later process knows that the earlier process has ended.
  virtual std::uint64_t lock_id() const = 0;

  // Returns what the last Write stored. A power cut may have torn or undone that write.
  virtual std::string Read() const = 0;
  // Stores at most 255 bytes, without syncing. A failure leaves the earlier contents.
  virtual void Write(std::string_view contents) = 0;
};

// Creates the file if it is missing, and locks it. Fails if another process holds the lock.
Result<std::unique_ptr<LockedFile>> OpenLockedFile(const std::filesystem::path& path);

}  // namespace coldbase

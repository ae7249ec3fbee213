// A small file that one process holds exclusively and overwrites in place. Since it is never
// replaced, the file system can tell it from a copy.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>

#include "base/result.h"

namespace coldbase {

// Survives a rename, a reboot and a mount elsewhere. A copy made file by file has another, and a
// copy of the whole device has the same.
struct FileId {
  std::uint64_t inode = 0;
  std::uint64_t birth_ns = 0;  // Zero if the file system does not record it.

  // Inode numbers repeat between file systems, and some renumber at each mount, so the time of
  // birth decides wherever both sides have one.
  bool SameAs(const FileId& other) const {
    return birth_ns != 0 && other.birth_ns != 0 ? birth_ns == other.birth_ns : inode == other.inode;
  }
  static auto Fields(auto& self) { return std::tie(self.inode, self.birth_ns); }
};

class LockedFile {
 public:
  virtual ~LockedFile() = default;

  virtual FileId id() const = 0;
  // Names the lock: this file, on this device, since this boot. A process that finds the same value
  // as an earlier one did knows that the earlier one has ended. Zero if it cannot be told.
  virtual std::uint64_t lock_id() const = 0;

  // What the last Write left, which a power cut may have torn or undone.
  virtual std::string Read() const = 0;
  // At most 255 bytes. It is not synced, and a failure leaves the earlier contents.
  virtual void Write(std::string_view contents) = 0;
};

// Makes the file if it is missing. Fails if another process holds it.
Result<std::unique_ptr<LockedFile>> OpenLockedFile(const std::filesystem::path& path);

}  // namespace coldbase

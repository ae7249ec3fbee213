// ReplaceFile keeps two checksummed copies of the contents in one file, as InnoDB's doublewrite
// buffer does for pages. They are written and synced one after the other, so a crash can tear only
// one. The first copy has the file's even pages and the second its odd pages, which lets the file
// grow without moving either.
#include "base/durable_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <mutex>
#include <shared_mutex>
#include <system_error>

#include "base/bytes.h"

namespace coldbase {
namespace {

using Path = std::filesystem::path;

constexpr std::size_t kPageBytes = 4096;
constexpr std::size_t kMinReservedBytes = std::size_t{60} << 10;
constexpr std::string_view kMagic = "\211Coldbas";
constexpr std::size_t kHeaderBytes = kMagic.size() + 16;  // The magic, the length and the checksum.

class Descriptor {
 public:
  Descriptor(const Path& path, int flags) : number_(open(path.c_str(), flags | O_CLOEXEC, 0660)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

 private:
  int number_;
};

Failure Cannot(std::string_view verb, const Path& path, int error = errno) {
  const char* const remedy = error == ENOSPC || error == EDQUOT ? "; free some disk space" : "";
  return Fail(ErrorCode::kRefused, fmt::format("cannot {} {}: {}{}", verb, path.string(),
                                               std::generic_category().message(error), remedy));
}

// Returns fewer than `max_bytes` only at the end of the file.
Result<std::string> ReadAt(const Descriptor& file, const Path& path, std::size_t offset,
                           std::size_t max_bytes) {
  std::string bytes;
  std::array<char, kPageBytes> buffer{};
  while (bytes.size() < max_bytes) {
    const ssize_t count =
        pread(file.number(), buffer.data(), std::min(buffer.size(), max_bytes - bytes.size()),
              static_cast<off_t>(offset + bytes.size()));
    if (count == 0) break;
    if (count > 0) bytes.append(buffer.data(), count);
    if (count < 0 && errno != EINTR) return Cannot("read", path);
  }
  return bytes;
}

Status WriteAt(const Descriptor& file, const Path& path, std::size_t offset,
               std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(file.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno != EINTR) return Cannot("write", path);
    if (count <= 0) continue;
    bytes.remove_prefix(count);
    offset += count;
  }
  return {};
}

// Returns the file offset of byte `position` of copy 0 or 1. `position` is the start of a page.
std::size_t OffsetOf(std::size_t copy, std::size_t position) {
  return (2 * position) + (copy * kPageBytes);
}

// Returns the contents of copy 0 or 1, or nullopt if that copy is torn.
Result<std::optional<std::string>> ReadCopy(const Descriptor& file, const Path& path,
                                            std::size_t copy) {
  const Result<std::string> first_page = ReadAt(file, path, OffsetOf(copy, 0), kPageBytes);
  if (!first_page) return Fail(first_page.error());
  ByteReader header(*first_page);
  const bool has_magic = header.Bytes(kMagic.size()) == kMagic;
  const std::uint64_t length = header.Fixed(8);
  const std::uint64_t checksum = header.Fixed(8);
  if (!has_magic || !header.ok()) return std::nullopt;
  std::string contents(header.rest());
  for (std::size_t position = kPageBytes; contents.size() < length; position += kPageBytes) {
    CB_ASSIGN(const std::string page, ReadAt(file, path, OffsetOf(copy, position), kPageBytes));
    if (page.empty()) return std::nullopt;
    contents += page;
  }
  contents.resize(length);
  if (XXH3_64bits(contents.data(), contents.size()) != checksum) return std::nullopt;
  return contents;
}

// Writes both copies, beginning with `first`.
Status WriteCopies(const Descriptor& file, const Path& path, std::string_view contents,
                   std::size_t first) {
  std::string bytes(kMagic);
  AppendFixed(bytes, contents.size(), 8);
  AppendFixed(bytes, XXH3_64bits(contents.data(), contents.size()), 8);
  bytes += contents;
  for (const std::size_t copy : {first, 1 - first}) {
    for (std::size_t position = 0; position < bytes.size(); position += kPageBytes) {
      CB_TRY(WriteAt(file, path, OffsetOf(copy, position),
                     std::string_view(bytes).substr(position, kPageBytes)));
    }
    if (fdatasync(file.number()) != 0) return Cannot("sync", path);
  }
  return {};
}

// Overwrites both copies. Readers use copy 0 unless it is torn, and the copy that they would use
// must stay intact until the other copy is complete, so that copy is written second. Sets `old` to
// the previous contents, if either copy was intact.
Status OverwriteCopies(const Descriptor& file, const Path& path, std::string_view contents,
                       std::optional<std::string>& old) {
  CB_ASSIGN(old, ReadCopy(file, path, 0));
  const std::size_t first = old ? 1 : 0;
  if (!old) old = ReadCopy(file, path, 1).value_or(std::nullopt);
  return WriteCopies(file, path, contents, first);
}

Result<bool> HasCopies(const Descriptor& file, const Path& path) {
  for (const std::size_t copy : {0, 1}) {
    CB_ASSIGN(const std::string start, ReadAt(file, path, OffsetOf(copy, 0), kMagic.size()));
    if (start == kMagic) return true;
  }
  return false;
}

// Allocates both copies for contents of this size.
Status Allocate(const Descriptor& file, const Path& path, std::size_t bytes) {
  const std::size_t pages = (kHeaderBytes + bytes + kPageBytes - 1) / kPageBytes;
  const auto wanted = static_cast<off_t>(2 * pages * kPageBytes);
  struct stat status{};
  if (fstat(file.number(), &status) != 0) return Cannot("examine", path);
  // Tools such as cp leave holes where the original had unwritten space.
  if (status.st_size >= wanted && status.st_blocks * S_BLKSIZE >= status.st_size) return {};
  const int error = posix_fallocate(file.number(), 0, std::max(wanted, status.st_size));
  return error == 0 ? Status() : Cannot("reserve space for", path, error);
}

// Calls `write` to fill a temporary file, and then renames that file to `path` durably.
template <typename Write>
Status WriteAndRename(const Path& path, Write write) {
  const Path temporary = path.string() + ".new";
  const Descriptor file(temporary, O_RDWR | O_CREAT | O_TRUNC);
  if (file.number() < 0) return Cannot("create", temporary);
  Status status = write(file, temporary);
  if (status && fsync(file.number()) != 0) status = Cannot("sync", temporary);
  if (status && rename(temporary.c_str(), path.c_str()) != 0) status = Cannot("replace", path);
  if (!status) {
    unlink(temporary.c_str());
    return status;
  }
  return SyncDirectory(path.has_parent_path() ? path.parent_path() : ".");
}

// If the file is missing or plain, this converts it to two copies of `contents`, and returns true.
// Without `contents`, the file must exist, and keeps its present contents.
Result<bool> CreateCopies(const Path& path, std::optional<std::string_view> contents) {
  // A conversion holds this exclusively until its rename is durable. Otherwise another thread could
  // write to the converted file and report success, and a crash could bring the plain file back.
  static std::shared_mutex conversion;
  {
    const std::shared_lock lock(conversion);
    const Descriptor file(path, O_RDONLY);
    if (file.number() >= 0 && HasCopies(file, path).value_or(false)) return false;
  }
  const std::scoped_lock lock(conversion);
  const Descriptor old(path, O_RDONLY);
  if (old.number() < 0 && (errno != ENOENT || !contents)) return Cannot("open", path);
  std::string plain;
  if (old.number() >= 0) {
    CB_ASSIGN(const bool converted_meanwhile, HasCopies(old, path));
    if (converted_meanwhile) return false;
    CB_ASSIGN(plain, ReadAt(old, path, 0, SIZE_MAX));
  }
  CB_TRY(WriteAndRename(path, [&](const Descriptor& file, const Path& temporary) {
    return WriteCopies(file, temporary, contents.value_or(plain), 0);
  }));
  return true;
}

}  // namespace

Result<std::optional<std::string>> ReadWholeFile(const Path& path) {
  const Descriptor file(path, O_RDONLY);
  if (file.number() < 0) {
    if (errno == ENOENT) return std::nullopt;
    return Cannot("open", path);
  }
  CB_ASSIGN(const bool has_copies, HasCopies(file, path));
  if (!has_copies) return ReadAt(file, path, 0, SIZE_MAX);
  for (const std::size_t copy : {0, 1}) {
    CB_ASSIGN(std::optional<std::string> contents, ReadCopy(file, path, copy));
    if (contents) return contents;
  }
  return Fail(ErrorCode::kCorrupt, path.string() + " is damaged; restore it from a backup");
}

Status ReplaceFile(const Path& path, std::string_view contents) {
  CB_ASSIGN(const bool created, CreateCopies(path, contents));
  const Descriptor file(path, O_RDWR);
  if (file.number() < 0) return Cannot("open", path);
  if (!created) {
    std::optional<std::string> old;
    if (Status written = OverwriteCopies(file, path, contents, old); !written) {
      // The disk may have filled after one copy was written. The caller will treat the change as
      // refused, so a restart must not find it. Restore the old contents, which need no new space.
      std::optional<std::string> refused;
      if (old) static_cast<void>(OverwriteCopies(file, path, *old, refused));
      return written;
    }
  }
  // Preallocate for later writes. A failure does not affect this write, and the next one retries.
  static_cast<void>(Allocate(file, path, std::max(2 * contents.size(), kMinReservedBytes)));
  return {};
}

Status ReserveFileSpace(const Path& path, std::size_t more_bytes) {
  CB_TRY(CreateCopies(path, std::nullopt));
  const Descriptor file(path, O_RDWR);
  if (file.number() < 0) return Cannot("open", path);
  // ReplaceFile writes the copies one after the other, so a concurrent write leaves one copy
  // readable.
  std::size_t present_bytes = 0;
  for (const std::size_t copy : {0, 1}) {
    CB_ASSIGN(const std::optional<std::string> contents, ReadCopy(file, path, copy));
    if (contents) present_bytes = std::max(present_bytes, contents->size());
  }
  return Allocate(file, path, present_bytes + more_bytes);
}

Status ReplacePlainFile(const Path& path, std::string_view contents) {
  return WriteAndRename(path, [&](const Descriptor& file, const Path& temporary) {
    return WriteAt(file, temporary, 0, contents);
  });
}

Status SyncDirectory(const Path& directory) {
  const Descriptor file(directory, O_RDONLY | O_DIRECTORY);
  if (file.number() < 0 || fsync(file.number()) != 0) return Cannot("sync directory", directory);
  return {};
}

}  // namespace coldbase

#include "base/durable_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace coldbase {
namespace {

class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, 0660)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

 private:
  int number_;
};

Failure Cannot(std::string_view verb, const std::filesystem::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return Fail(ErrorCode::kRefused, fmt::format("cannot {} {}: {}", verb, path.string(), cause));
}

}  // namespace

Result<std::optional<std::string>> ReadWholeFile(const std::filesystem::path& path) {
  const Descriptor file(path, O_RDONLY);
  if (file.number() < 0) {
    if (errno == ENOENT) return std::nullopt;
    return Cannot("open", path);
  }
  std::string contents;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t count = read(file.number(), buffer.data(), buffer.size());
    if (count == 0) return contents;
    if (count > 0) contents.append(buffer.data(), count);
    if (count < 0 && errno != EINTR) return Cannot("read", path);
  }
}

Status ReplaceFile(const std::filesystem::path& path, std::string_view contents) {
  const std::filesystem::path draft = path.string() + ".new";
  const Descriptor file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (file.number() < 0) return Cannot("create", draft);
  while (!contents.empty()) {
    const ssize_t count = write(file.number(), contents.data(), contents.size());
    if (count > 0) contents.remove_prefix(count);
    if (count < 0 && errno != EINTR) return Cannot("write", draft);
  }
  if (fsync(file.number()) != 0) return Cannot("sync", draft);
  if (rename(draft.c_str(), path.c_str()) != 0) return Cannot("replace", path);
  const Descriptor folder(path.has_parent_path() ? path.parent_path() : ".", O_RDONLY);
  if (folder.number() < 0 || fsync(folder.number()) != 0) return Cannot("sync", path);
  return {};
}

}  // namespace coldbase

#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <system_error>

#include "base/random.h"

namespace coldbase::store {

// A path that no other test has. Whatever was made under it is removed at the end.
class ScratchDirectory {
 public:
  ScratchDirectory() = default;
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  const std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / fmt::format("coldbase-test-{:x}", RandomId());
};

}  // namespace coldbase::store

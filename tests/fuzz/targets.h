// The readers of untrusted bytes, each with inputs to start from.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace coldbase::fuzz {

struct Target {
  std::string_view name;
  // Whether the reader accepted the bytes. Throws if it broke a promise.
  bool (*read)(std::string_view bytes);
  std::vector<std::string> seeds;  // It accepts each.
};

Target BlockTarget();
Target JournalTarget();
Target ReplyTarget();
Target MappingTarget();
Target RequestTarget();
Target FilterTarget();

inline std::vector<Target> AllTargets() {
  return {BlockTarget(),   JournalTarget(), ReplyTarget(),
          MappingTarget(), RequestTarget(), FilterTarget()};
}

inline void Require(bool kept, const char* promise) {
  if (!kept) throw std::logic_error(promise);
}

}  // namespace coldbase::fuzz

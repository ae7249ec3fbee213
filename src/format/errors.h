// The two ways in which stored bytes can be unreadable.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::format {

inline Failure Malformed(std::string_view what) {
  return Fail(ErrorCode::kCorrupt, "malformed " + std::string(what));
}

inline Failure Unknown(std::string_view what, std::uint64_t number) {
  return Fail(ErrorCode::kUnsupported, "unknown " + std::string(what) + " " +
                                           std::to_string(number) +
                                           "; a newer Coldbase wrote this, so upgrade to read it");
}

}  // namespace coldbase::format

// The wrapper of everything stored: its kind, the format version and a checksum.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::format {

inline constexpr std::uint8_t kFormatVersion = 1;

enum class Kind : std::uint8_t {
  kDataBlock = 'D',
  kDirectoryBlock = 'I',
  kJournalEntry = 'J',
  kSlotTag = 'T',
  kRoot = 'R',
  kCheckpointBlock = 'C',
  kLocalFile = 'L',
  kLease = 'S',
};

// `address` says where the thing belongs, such as its block key. It is checksummed and not stored,
// so that good bytes in the wrong place are caught too.
std::string Seal(Kind kind, std::string_view address, std::string_view payload);

// The payload, borrowed from `sealed`. kCorrupt for any damage; kUnsupported only for an intact
// envelope of a later version.
Result<std::string_view> Unseal(Kind kind, std::string_view address, std::string_view sealed);

}  // namespace coldbase::format

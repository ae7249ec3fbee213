// The wrapper of everything stored: its kind, the version of its encoding, and a checksum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::format {

// The format of the stores and local files that this release writes.
inline constexpr std::uint8_t kFormatVersion = 2;

// What an envelope adds to its payload.
inline constexpr std::size_t kEnvelopeBytes = 10;

enum class Kind : std::uint8_t {
  kDataBlock = 'D',
  kBlockHead = 'H',
  kColumn = 'V',
  kDirectoryBlock = 'I',
  kJournalEntry = 'J',
  kSlotTag = 'T',
  kRoot = 'R',
  kCheckpointBlock = 'C',
  kLocalFile = 'L',
  kLease = 'S',
};

// Wraps the payload, with the version of the last format that changed this kind. `address` says
// where the bytes belong, such as a block's key. It is checksummed and not stored, so that intact
// bytes in the wrong place fail the check too.
std::string Seal(Kind kind, std::string_view address, std::string_view payload);

// Returns the payload, borrowed from `sealed`. Any damage is kCorrupt. An intact envelope whose
// version is not the one that Seal writes is kUnsupported.
Result<std::string_view> Unseal(Kind kind, std::string_view address, std::string_view sealed);

struct Envelope {
  std::uint8_t version = 0;
  std::string_view payload;
};

// As Unseal, but accepts every version. It is for code that reads older formats.
Result<Envelope> UnsealAnyVersion(Kind kind, std::string_view address, std::string_view sealed);

}  // namespace coldbase::format

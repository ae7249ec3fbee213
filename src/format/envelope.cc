#include "format/envelope.h"

#include <xxhash.h>

#include "base/bytes.h"
#include "format/errors.h"

namespace coldbase::format {
namespace {

constexpr std::size_t kHeaderBytes = 2;
constexpr std::size_t kChecksumBytes = 8;

std::uint64_t Checksum(std::string_view address, std::string_view covered) {
  return XXH3_64bits_withSeed(covered.data(), covered.size(),
                              XXH3_64bits(address.data(), address.size()));
}

}  // namespace

std::string Seal(Kind kind, std::string_view address, std::string_view payload) {
  std::string sealed;
  sealed.reserve(kHeaderBytes + payload.size() + kChecksumBytes);
  sealed.push_back(static_cast<char>(kind));
  sealed.push_back(static_cast<char>(kFormatVersion));
  sealed.append(payload);
  AppendFixed(sealed, Checksum(address, sealed), kChecksumBytes);
  return sealed;
}

Result<std::string_view> Unseal(Kind kind, std::string_view address, std::string_view sealed) {
  if (sealed.size() < kHeaderBytes + kChecksumBytes) {
    return Fail(ErrorCode::kCorrupt, "too short to hold a checksum");
  }
  const std::string_view covered = sealed.substr(0, sealed.size() - kChecksumBytes);
  if (ByteReader(sealed.substr(covered.size())).Fixed(kChecksumBytes) !=
      Checksum(address, covered)) {
    return Fail(ErrorCode::kCorrupt, "checksum mismatch");
  }
  const auto version = static_cast<std::uint8_t>(covered[1]);
  if (version > kFormatVersion) return Unknown("format version", version);
  if (version == 0) return Malformed("format version");
  if (covered[0] != static_cast<char>(kind)) {
    return Fail(ErrorCode::kCorrupt, "intact, but not the kind of thing that belongs here");
  }
  return covered.substr(kHeaderBytes);
}

}  // namespace coldbase::format

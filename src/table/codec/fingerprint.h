#pragma once

#include <cstdint>
#include <string_view>

namespace coldbase::table {

// A 64-bit FNV-1a hash of a sequence of facts. Results are stored, so it must never change.
class Fingerprint {
 public:
  Fingerprint& Add(std::uint64_t number) {
    for (int shift = 0; shift < 64; shift += 8) Mix(static_cast<std::uint8_t>(number >> shift));
    return *this;
  }

  Fingerprint& Add(std::string_view bytes) {
    Add(bytes.size());
    for (const char byte : bytes) Mix(static_cast<std::uint8_t>(byte));
    return *this;
  }

  std::uint64_t value() const { return hash_; }

 private:
  void Mix(std::uint8_t byte) { hash_ = (hash_ ^ byte) * 0x100000001B3; }

  std::uint64_t hash_ = 0xCBF29CE484222325;
};

}  // namespace coldbase::table

// Writing and reading bytes. Fixed-width integers are big-endian; varints are LEB128.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace coldbase {

// Appends the low `width` bytes of `value`; `width` is at most 8.
inline void AppendFixed(std::string& out, std::uint64_t value, std::size_t width) {
  for (std::size_t byte = width; byte > 0; --byte) {
    out.push_back(static_cast<char>(value >> (8 * (byte - 1))));
  }
}

inline void AppendVarint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

// Appends a varint length and then the bytes.
inline void AppendSized(std::string& out, std::string_view bytes) {
  AppendVarint(out, bytes.size());
  out.append(bytes);
}

// Reads untrusted bytes, which must outlive the reader. A read past the end returns zero or empty
// and clears ok() permanently, so a decoder needs to check only once, after its last read.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  // True when every read succeeded and nothing is left.
  bool Finished() const { return ok_ && rest_.empty(); }
  std::string_view rest() const { return rest_; }

  // Marks the input as malformed. A decoder calls this when it reads an impossible value.
  void Reject() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view Bytes(std::uint64_t size) {
    if (size > rest_.size()) {
      Reject();
      return {};
    }
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::uint64_t Fixed(std::size_t width) {
    std::uint64_t value = 0;
    for (const char byte : Bytes(width)) value = value << 8 | static_cast<std::uint8_t>(byte);
    return value;
  }

  std::uint64_t Varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const std::uint64_t byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      if (shift == 63 && byte > 1) break;
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    Reject();
    return 0;
  }

  std::string_view Sized() { return Bytes(Varint()); }

  // Reads a varint count of items that each take at least one byte. A count that exceeds the
  // remaining input is rejected, so the caller may safely allocate that many items.
  std::size_t Count() {
    const std::uint64_t count = Varint();
    if (count <= rest_.size()) return count;
    Reject();
    return 0;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// Two lower-case hexadecimal digits for each byte.
std::string Hex(std::string_view bytes);

// Returns the smallest string that sorts after every string beginning with `prefix`, or an empty
// string if there is none.
std::string PrefixEnd(std::string_view prefix);

}  // namespace coldbase

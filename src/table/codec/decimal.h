// DECIMAL values, in the binary form that MariaDB and MySQL share.
//
// The digits on each side of the point form groups of nine, counted from the point. Each group is a
// big-endian integer of up to four bytes. The top bit of the whole is then set, and a negative
// number has every bit inverted, so that values compare bytewise.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace coldbase::table {

class DecimalFormat {
 public:
  DecimalFormat(std::uint32_t precision, std::uint32_t scale);

  std::size_t bytes() const { return bytes_; }

  // Appends the value with all of its decimal places. Returns false if the bytes are no value.
  bool AppendText(std::string& out, std::string_view binary) const;
  // Returns false unless the text is a number that fits exactly. It may have an exponent.
  bool Parse(std::string_view text, std::string& binary) const;
  static bool IsNegative(std::string_view binary) { return (binary.front() & 0x80) == 0; }

  // The value as a multiple of its last digit. Only for a DECIMAL of at most 8 bytes, which is
  // stored as a big-endian integer.
  __int128 Unscaled(std::uint64_t stored) const {
    const std::uint64_t top = std::uint64_t{1} << (8 * bytes_ - 1);
    const bool negative = (stored & top) == 0;
    const std::uint64_t bits = (negative ? ~stored : stored) ^ top;
    std::uint64_t magnitude = 0;
    for (const Group& group : groups_) {
      magnitude = magnitude * group.radix + (bits >> group.shift & group.mask);
    }
    return negative ? -__int128{magnitude} : magnitude;
  }

 private:
  struct Group {
    std::uint32_t digits = 0;
    std::uint32_t bytes = 0;
    std::uint64_t radix = 1;  // Ten to the power of `digits`.
    std::size_t shift = 0;    // How many bits the later groups take.
    std::uint64_t mask = 0;
  };

  std::uint32_t precision_;
  std::uint32_t scale_;
  std::size_t bytes_ = 0;
  std::vector<Group> groups_;  // The most significant first.
};

}  // namespace coldbase::table

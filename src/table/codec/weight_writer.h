#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/bytes.h"

namespace coldbase::table {

// A PAD SPACE collation compares strings as if each were followed by endless spaces. This class
// writes the weights of one collation level as bytes that memcmp orders in the same way. No result
// is a prefix of another, so the results for several levels can be concatenated.
//
// The weight of the space is called the pad. Trailing pads are dropped. Any other pad sorts below
// or above endless padding, according to the next weight that is not a pad. So the pad takes three
// consecutive symbols: a pad before a lower weight, the end of the string, and a pad before a
// higher weight.
class WeightWriter {
 public:
  // The pad of a NO PAD collation. It is below every weight, so a string sorts before all longer
  // strings that begin with it.
  static constexpr std::int32_t kNoPad = -1;
  static constexpr std::int32_t kMaxWeight = 0xFFFFFF;

  WeightWriter(std::string& out, std::int32_t pad) : out_(&out), pad_(pad) {}

  void Add(std::int32_t weight) {
    if (weight == pad_) {
      ++pending_pads_;
      return;
    }
    const std::int32_t shift = weight < pad_ ? kBelow : kAbove;
    for (; pending_pads_ > 0; --pending_pads_) Put(pad_ + shift);
    Put(weight + shift);
  }

  void Finish() { Put(pad_ + kEnd); }

  // Re-encodes a writer's output so that an ASCII weight above the space is the character itself.
  // The order stays the same, and row keys become legible in HBase's shell.
  static std::string Readable(std::string_view symbols) {
    std::string text;
    while (!symbols.empty()) {
      const auto first = static_cast<std::uint8_t>(symbols.front());
      const std::size_t size = first < kTwoBytes ? 1 : first < 0xFE ? 2 : first - 0xFE + 3;
      if (first <= ' ') text.push_back(' ' - kAbove);
      if (first > ' ' && size == 1) {
        text.push_back(static_cast<char>(first - kAbove));
      } else {
        text.append(symbols.substr(0, size));
      }
      symbols.remove_prefix(size);
    }
    return text;
  }

 private:
  // Symbols start at 1, because a zero byte has to be escaped in a key.
  static constexpr std::int32_t kBelow = 1;
  static constexpr std::int32_t kEnd = 2;
  static constexpr std::int32_t kAbove = 3;

  // The first symbols that take two, three and four bytes. ASCII takes one, and the primary UCA
  // weights of alphabets two.
  static constexpr std::int32_t kTwoBytes = 0x84;
  static constexpr std::int32_t kThreeBytes = kTwoBytes + ((0xFE - kTwoBytes) << 8);
  static constexpr std::int32_t kFourBytes = kThreeBytes + 0x10000;

  void Put(std::int32_t symbol) {
    if (symbol < kTwoBytes) {
      out_->push_back(static_cast<char>(symbol));
    } else if (symbol < kThreeBytes) {
      AppendFixed(*out_, (kTwoBytes << 8) + (symbol - kTwoBytes), 2);
    } else if (symbol < kFourBytes) {
      AppendFixed(*out_, 0xFE0000 + (symbol - kThreeBytes), 3);
    } else {
      AppendFixed(*out_, 0xFF000000 + (symbol - kFourBytes), 4);
    }
  }

  std::string* out_;
  std::int32_t pad_;
  std::size_t pending_pads_ = 0;
};

}  // namespace coldbase::table

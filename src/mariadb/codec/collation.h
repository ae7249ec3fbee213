#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "mariadb/codec/weight_writer.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Turns text into bytes that compare as InnoDB compares the text. Thread-safe.
class Collation {
 public:
  // `char_length` is the number of characters to which a CHAR is padded, and zero for VARCHAR and
  // TEXT. Fails with kUnsupported if no sort value can follow InnoDB's comparison.
  static Result<Collation> For(const CHARSET_INFO& charset, std::size_t char_length);

  // A CHAR is given without its padding.
  void AppendSortValue(std::string& out, std::string_view text) const;

  // Changes if an upgrade of the server changes the weights of a sample of characters.
  std::uint64_t fingerprint() const;

 private:
  // Where the weights come from. The server's strnxfrm() is used only where it agrees with the
  // server's comparison: elsewhere it stops at a bad byte, or follows another order.
  enum class Source : std::uint8_t {
    kSingleByte,  // strnxfrm() of the string, one byte for each weight.
    kThai,        // Likewise, but tone marks move to the end of the string.
    kMultiPass,   // Likewise, but the weights of all levels come in one sequence.
    kUca,         // strnxfrm() of the string, two bytes for each weight, level by level.
    kCodePoint,   // Each character's Unicode code point.
    kTable,       // strnxfrm() of each character.
    kCode,        // Each multi-byte character's own bytes.
  };

  struct Level {
    uint flag = MY_STRXFRM_LEVEL1;
    std::int32_t pad = WeightWriter::kNoPad;
  };

  Collation(const CHARSET_INFO& charset, std::size_t char_length);

  static Source SourceOf(const CHARSET_INFO& charset);
  bool WeighsEachCharacter() const { return source_ >= Source::kCodePoint; }
  std::int32_t PadWeight(uint level_flag) const;

  void AddWeights(WeightWriter& writer, std::string_view text, uint level_flag) const;
  void AddTransformed(WeightWriter& writer, std::string_view text, uint level_flag) const;
  void AddCharacters(WeightWriter& writer, std::string_view text) const;
  std::int32_t CharacterWeight(std::string_view character) const;

  const CHARSET_INFO* charset_;
  std::size_t char_length_;
  Source source_;
  std::vector<Level> levels_;
  std::array<std::uint8_t, 0x80> ascii_weights_{};  // For AddCharacters.
};

}  // namespace coldbase::mariadb

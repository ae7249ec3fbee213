#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "mariadb/server.h"
#include "table/codec/weight_writer.h"
#include "table/schema/server_services.h"

namespace coldbase::mariadb {

table::Charset::Traits TraitsOf(const CHARSET_INFO& charset);

// Returns false if a character is malformed, or does not exist in `to`. Such a character becomes a
// question mark.
bool ConvertText(std::string_view text, const CHARSET_INFO& from, const CHARSET_INFO& to,
                 std::string& out);

// Makes sort values, which are byte strings that compare under memcmp as their texts do under one
// of the server's collations.
class Collation final : public table::Collator {
 public:
  // `char_length` is the number of characters to which a CHAR is padded, and zero for VARCHAR and
  // TEXT. Fails with kUnsupported if no sort value can follow InnoDB's comparison.
  static Result<Collation> For(const CHARSET_INFO& charset, std::size_t char_length);

  void AppendSortValue(std::string& out, std::string_view text) const override;
  std::uint64_t fingerprint() const override;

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
    std::int32_t pad = table::WeightWriter::kNoPad;
  };

  Collation(const CHARSET_INFO& charset, std::size_t char_length);

  static Source SourceOf(const CHARSET_INFO& charset);
  bool WeighsEachCharacter() const { return source_ >= Source::kCodePoint; }
  std::int32_t PadWeight(uint level_flag) const;

  void AddWeights(table::WeightWriter& writer, std::string_view text, uint level_flag) const;
  void AddTransformed(table::WeightWriter& writer, std::string_view text, uint level_flag) const;
  void AddCharacters(table::WeightWriter& writer, std::string_view text) const;
  std::int32_t CharacterWeight(std::string_view character) const;

  const CHARSET_INFO* charset_;
  std::size_t char_length_;
  Source source_;
  std::vector<Level> levels_;
  std::array<std::uint8_t, 0x80> ascii_weights_{};  // For AddCharacters.
};

}  // namespace coldbase::mariadb

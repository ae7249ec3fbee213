#include "mariadb/table/collation.h"

#include <fmt/format.h>

#include <span>

#include "base/bytes.h"
#include "table/codec/fingerprint.h"
#include "table/codec/padding.h"
#include "table/codec/record_bytes.h"

namespace coldbase::mariadb {
namespace {

// Only the server's internal `filename` set has longer characters.
constexpr uint kMaxCharacterSize = 4;

// A byte that is not part of a valid character sorts after all characters.
constexpr std::int32_t kBadByteWeight = table::WeightWriter::kMaxWeight - 0xFF;

// A collation's fingerprint is a hash of this text's sort value, and reveals a server that sorts
// differently. Fingerprints are stored, so the text must never change.
constexpr std::string_view kProbe =
    "\t !-_09AaBbCcDdEeFfGgHhIiJjKkLlMmNnOoPpQqRrSsTtUuVvWwXxYyZz~ ch ll aa dz "
    "ÄäÅåÆçČéÑöØßŠüİıŁœž e\u0301 ΑάΩЁёЖїאبكกเก่Ḁẞあアｱ中文丁한\uFFFD😀𠀀";

bool HasFlag(const CHARSET_INFO& charset, uint flag) { return (charset.state & flag) != 0; }

// Characters that the set lacks become question marks.
std::string FromUtf8(const CHARSET_INFO& charset, std::string_view text) {
  std::string converted;
  ConvertText(text, my_charset_utf8mb4_bin, charset, converted);
  return converted;
}

// The weights of one level, with no padding. They are cut short if they fill `buffer`.
std::string_view Transform(const CHARSET_INFO& charset, std::string_view text, uint level_flag,
                           std::span<uchar> buffer) {
  return table::ViewOf(
      buffer.data(),
      charset.coll->strnxfrm(&charset, buffer.data(), buffer.size(), buffer.size(),
                             table::BytesOf(text.empty() ? "" : text), text.size(), level_flag));
}

std::int32_t BigEndian(std::string_view bytes) {
  return static_cast<std::int32_t>(ByteReader(bytes).Fixed(bytes.size()));
}

}  // namespace

table::Charset::Traits TraitsOf(const CHARSET_INFO& charset) {
  table::Charset::Traits traits{.min_bytes = charset.mbminlen,
                                .max_bytes = charset.mbmaxlen,
                                .has_ascii = my_charset_is_ascii_based(&charset) != 0,
                                .sorts_by_code = HasFlag(charset, MY_CS_BINSORT),
                                .pads = !HasFlag(charset, MY_CS_NOPAD)};
  charset.fill(reinterpret_cast<char*>(&traits.pad_pattern), sizeof traits.pad_pattern,
               charset.pad_char);
  return traits;
}

bool ConvertText(std::string_view text, const CHARSET_INFO& from, const CHARSET_INFO& to,
                 std::string& out) {
  uint errors = 0;
  out.resize((text.size() / from.mbminlen + 1) * to.mbmaxlen);
  out.resize(my_convert(out.data(), out.size(), &to, text.data(), text.size(), &from, &errors));
  return errors == 0;
}

Result<Collation> Collation::For(const CHARSET_INFO& charset, std::size_t char_length) {
  if (charset.mbmaxlen > kMaxCharacterSize) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("character set {} has no sort values; give the column another one",
                            charset.cs_name.str));
  }
  // For a CHAR with a NO PAD collation of the UCA family, InnoDB's equality is not transitive. In a
  // CHAR(2) it finds 'é' equal both to 'e' and to 'é\0', and yet those two unequal.
  if (char_length > 0 && SourceOf(charset) == Source::kUca && HasFlag(charset, MY_CS_NOPAD)) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("a CHAR has no consistent order under collation {}; make the column a "
                            "VARCHAR, or give it a collation without \"nopad\"",
                            charset.coll_name.str));
  }
  return Collation(charset, char_length);
}

Collation::Collation(const CHARSET_INFO& charset, std::size_t char_length)
    : charset_(&charset), char_length_(char_length), source_(SourceOf(charset)) {
  if (source_ == Source::kMultiPass) {
    levels_.push_back({.flag = charset.levels_for_order});
    return;
  }
  const uint flags = source_ == Source::kUca ? charset.levels_for_order : MY_STRXFRM_LEVEL1;
  for (uint flag = MY_STRXFRM_LEVEL1; flag <= flags; flag <<= 1) {
    if ((flags & flag) != 0) levels_.push_back({.flag = flag, .pad = PadWeight(flag)});
  }
  if (!WeighsEachCharacter() || charset.mbminlen > 1) return;
  for (std::size_t code = 0; code < ascii_weights_.size(); ++code) {
    const char character = static_cast<char>(code);
    ascii_weights_[code] = static_cast<std::uint8_t>(CharacterWeight({&character, 1}));
  }
}

Collation::Source Collation::SourceOf(const CHARSET_INFO& charset) {
  const std::string_view name = charset.cs_name.str;
  const bool binary = HasFlag(charset, MY_CS_BINSORT);
  if (charset.mbmaxlen == 1) {
    if (charset.levels_for_order > MY_STRXFRM_LEVEL1) return Source::kMultiPass;
    return name == "tis620" && !binary ? Source::kThai : Source::kSingleByte;
  }
  if (charset.uca != nullptr) return Source::kUca;
  if (HasFlag(charset, MY_CS_UNICODE)) return binary ? Source::kCodePoint : Source::kTable;
  return name == "gbk" && !binary ? Source::kTable : Source::kCode;
}

// NO PAD affects only the first level, and never a CHAR, which the record itself pads.
std::int32_t Collation::PadWeight(uint level_flag) const {
  if (HasFlag(*charset_, MY_CS_NOPAD) && level_flag == MY_STRXFRM_LEVEL1 && char_length_ == 0) {
    return table::WeightWriter::kNoPad;
  }
  const std::string space = FromUtf8(*charset_, " ");
  if (WeighsEachCharacter()) return CharacterWeight(space);
  std::array<uchar, 2> buffer{};
  return BigEndian(Transform(*charset_, space, level_flag, buffer));
}

void Collation::AppendSortValue(std::string& out, std::string_view text) const {
  for (const Level& level : levels_) {
    table::WeightWriter writer(out, level.pad);
    AddWeights(writer, text, level.flag);
    writer.Finish();
  }
}

std::uint64_t Collation::fingerprint() const {
  std::string weights;
  AppendSortValue(weights, FromUtf8(*charset_, kProbe));
  return table::Fingerprint().Add(charset_->number).Add(weights).value();
}

void Collation::AddWeights(table::WeightWriter& writer, std::string_view text,
                           uint level_flag) const {
  if (WeighsEachCharacter()) {
    AddCharacters(writer, text);
  } else if (source_ == Source::kMultiPass) {
    AddTransformed(writer, table::Padding(TraitsOf(*charset_)).Strip(text), level_flag);
  } else if (source_ == Source::kThai && text.size() < char_length_) {
    // This collation moves tone marks to the end of the string. A CHAR is compared with its
    // padding, so the marks must come after the padding.
    std::string padded(text);
    padded.resize(char_length_, ' ');
    AddTransformed(writer, padded, level_flag);
  } else {
    AddTransformed(writer, text, level_flag);
  }
}

void Collation::AddTransformed(table::WeightWriter& writer, std::string_view text,
                               uint level_flag) const {
  // A character can expand to many weights, so the buffer grows until some of it is left over.
  std::array<uchar, 512> small;
  std::vector<uchar> large;
  std::span<uchar> buffer = small;
  std::string_view weights = Transform(*charset_, text, level_flag, buffer);
  while (weights.size() == buffer.size()) {
    large.resize(4 * buffer.size());
    buffer = large;
    weights = Transform(*charset_, text, level_flag, buffer);
  }
  if (source_ == Source::kUca) {
    for (std::size_t at = 0; at < weights.size(); at += 2) {
      writer.Add(buffer[at] << 8 | buffer[at + 1]);
    }
    return;
  }
  // The server compares NO PAD Thai text as a C string, so nothing after a zero byte counts.
  if (source_ == Source::kThai && levels_.front().pad == table::WeightWriter::kNoPad) {
    weights = weights.substr(0, weights.find('\0'));
  }
  for (const uchar weight : buffer.first(weights.size())) writer.Add(weight);
}

void Collation::AddCharacters(table::WeightWriter& writer, std::string_view text) const {
  const bool has_ascii = charset_->mbminlen == 1;
  const uchar* const end = table::BytesOf(text) + text.size();
  for (const uchar* at = table::BytesOf(text); at < end;) {
    if (has_ascii && *at < ascii_weights_.size()) {
      writer.Add(ascii_weights_[*at++]);
    } else if (const int size = charset_->charlen(at, end); size > 0) {
      writer.Add(CharacterWeight(table::ViewOf(at, size)));
      at += size;
    } else {
      writer.Add(kBadByteWeight + *at++);
    }
  }
}

std::int32_t Collation::CharacterWeight(std::string_view character) const {
  const uchar* bytes = table::BytesOf(character);
  if (source_ == Source::kCodePoint) {
    my_wc_t code_point = 0;
    charset_->mb_wc(&code_point, bytes, bytes + character.size());
    return static_cast<std::int32_t>(code_point);
  }
  // Only utf8mb4_general1400_as_ci has weights of more than two bytes.
  std::array<uchar, 3> buffer{};
  if (source_ == Source::kTable) {
    return BigEndian(Transform(*charset_, character, MY_STRXFRM_LEVEL1, buffer));
  }
  std::int32_t code = BigEndian(character);
  if (character.size() == 1 && !HasFlag(*charset_, MY_CS_BINSORT)) {
    code = charset_->sort_order[code];
  }
  // Beyond ASCII, characters compare byte by byte whatever their sizes, so align their first bytes.
  return code < 0x80 ? code : code << (8 * (charset_->mbmaxlen - character.size()));
}

}  // namespace coldbase::mariadb

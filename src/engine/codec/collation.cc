#include "engine/codec/collation.h"

#include <fmt/format.h>

#include <span>

#include "base/bytes.h"
#include "engine/codec/fingerprint.h"
#include "engine/codec/record_bytes.h"

namespace coldbase::engine {
namespace {

// A byte that is no character sorts after all characters.
constexpr std::int32_t kBadByteWeight = WeightWriter::kMaxWeight - 0xFF;

// Stored fingerprints depend on this text, so it must never change.
constexpr std::string_view kProbe =
    "\t !-_09AaBbCcDdEeFfGgHhIiJjKkLlMmNnOoPpQqRrSsTtUuVvWwXxYyZz~ ch ll aa dz "
    "ÄäÅåÆçČéÑöØßŠüİıŁœž e\u0301 ΑάΩЁёЖїאبكกเก่Ḁẞあアｱ中文丁한\uFFFD😀𠀀";

bool HasFlag(const CHARSET_INFO& charset, uint flag) { return (charset.state & flag) != 0; }

// Characters that the set lacks become question marks.
std::string FromUtf8(const CHARSET_INFO& charset, std::string_view text) {
  std::string converted(text.size() * charset.mbmaxlen, '\0');
  uint errors = 0;
  converted.resize(my_convert(converted.data(), converted.size(), &charset, text.data(),
                              text.size(), &my_charset_utf8mb4_bin, &errors));
  return converted;
}

// The weights of one level, with no padding. They are cut short if they fill `buffer`.
std::string_view Transform(const CHARSET_INFO& charset, std::string_view text, uint level_flag,
                           std::span<uchar> buffer) {
  return ViewOf(buffer.data(),
                charset.coll->strnxfrm(&charset, buffer.data(), buffer.size(), buffer.size(),
                                       BytesOf(text), text.size(), level_flag));
}

std::int32_t BigEndian(std::string_view bytes) {
  return static_cast<std::int32_t>(ByteReader(bytes).Fixed(bytes.size()));
}

}  // namespace

Result<Collation> Collation::For(const CHARSET_INFO& charset, std::size_t char_length) {
  if (&charset == &my_charset_filename) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("collation {} has no sort keys that agree with its comparisons; give "
                            "the column another collation, or take it out of the key",
                            charset.coll_name.str));
  }
  return Collation(charset, char_length);
}

Collation::Collation(const CHARSET_INFO& charset, std::size_t char_length)
    : charset_(&charset), char_length_(char_length), source_(SourceOf(charset)) {
  const uint flags = source_ == Source::kUca ? charset.levels_for_order : MY_STRXFRM_LEVEL1;
  for (uint flag = MY_STRXFRM_LEVEL1; flag <= flags; flag <<= 1) {
    if ((flags & flag) == 0) continue;
    // NO PAD holds on the first level of a VARCHAR. A CHAR has a fixed number of characters, so it
    // holds only where characters differ in their number of weights, and there on every level.
    const bool no_pad = HasFlag(charset, MY_CS_NOPAD) &&
                        (char_length == 0 ? levels_.empty() : source_ == Source::kUca);
    const std::int32_t space = SpaceWeight(flag);
    levels_.push_back({.flag = flag, .space = space, .pad = no_pad ? WeightWriter::kNoPad : space});
  }
  if (source_ == Source::kSingleByte || source_ == Source::kUca || charset.mbminlen > 1) return;
  for (std::size_t code = 0; code < ascii_weights_.size(); ++code) {
    const char character = static_cast<char>(code);
    ascii_weights_[code] = static_cast<std::uint8_t>(CharacterWeight({&character, 1}));
  }
}

Collation::Source Collation::SourceOf(const CHARSET_INFO& charset) {
  if (charset.mbmaxlen == 1) return Source::kSingleByte;
  if (charset.uca != nullptr) return Source::kUca;
  const bool binary = HasFlag(charset, MY_CS_BINSORT);
  if (HasFlag(charset, MY_CS_UNICODE)) return binary ? Source::kCodePoint : Source::kTable;
  const bool reordered = !binary && std::string_view(charset.cs_name.str) == "gbk";
  return reordered ? Source::kTable : Source::kCode;
}

std::int32_t Collation::SpaceWeight(uint level_flag) const {
  const std::string space = FromUtf8(*charset_, " ");
  if (source_ != Source::kSingleByte && source_ != Source::kUca) return CharacterWeight(space);
  std::array<uchar, 2> buffer{};
  const std::size_t width = source_ == Source::kUca ? 2 : 1;
  return BigEndian(Transform(*charset_, space, level_flag, std::span(buffer).first(width)));
}

void Collation::AppendSortValue(std::string& out, std::string_view text) const {
  for (const Level& level : levels_) {
    WeightWriter writer(out, level.pad);
    if (source_ == Source::kSingleByte) {
      AddSingleByte(writer, text);
    } else if (source_ == Source::kUca) {
      AddUca(writer, text, level);
    } else {
      AddCharacters(writer, text);
    }
    writer.Finish();
  }
}

std::uint64_t Collation::fingerprint() const {
  std::string weights;
  AppendSortValue(weights, FromUtf8(*charset_, kProbe));
  return Fingerprint().Add(charset_->number).Add(weights).value();
}

void Collation::AddSingleByte(WeightWriter& writer, std::string_view text) const {
  // Thai moves tone marks to the end of the string, which for a CHAR is behind the padding.
  if (HasFlag(*charset_, MY_CS_STRNXFRM) && text.size() < char_length_) {
    std::string padded(text);
    padded.resize(char_length_, ' ');
    AddTransformed(writer, padded, MY_STRXFRM_LEVEL1);
  } else {
    AddTransformed(writer, text, MY_STRXFRM_LEVEL1);
  }
}

void Collation::AddUca(WeightWriter& writer, std::string_view text, const Level& level) const {
  AddTransformed(writer, text, level.flag);
  if (char_length_ == 0 || level.pad == level.space) return;
  std::size_t characters = charset_->numchars(text.data(), text.data() + text.size());
  for (; characters < char_length_; ++characters) writer.Add(level.space);
}

void Collation::AddTransformed(WeightWriter& writer, std::string_view text, uint level_flag) const {
  if (text.empty()) return;
  // A character can expand to many weights, so the buffer grows until some of it is left over.
  std::array<uchar, 512> small;  // NOLINT(*-member-init): only written bytes are read.
  std::vector<uchar> large;
  std::span<uchar> buffer = small;
  std::string_view weights = Transform(*charset_, text, level_flag, buffer);
  while (weights.size() == buffer.size()) {
    large.resize(4 * buffer.size());
    buffer = large;
    weights = Transform(*charset_, text, level_flag, buffer);
  }
  if (source_ == Source::kSingleByte) {
    for (const uchar weight : buffer.first(weights.size())) writer.Add(weight);
  } else {
    for (std::size_t at = 0; at < weights.size(); at += 2) {
      writer.Add(buffer[at] << 8 | buffer[at + 1]);
    }
  }
}

void Collation::AddCharacters(WeightWriter& writer, std::string_view text) const {
  const bool has_ascii = charset_->mbminlen == 1;
  const uchar* const end = BytesOf(text) + text.size();
  for (const uchar* at = BytesOf(text); at < end;) {
    if (has_ascii && *at < ascii_weights_.size()) {
      writer.Add(ascii_weights_[*at++]);
    } else if (const int size = charset_->charlen(at, end); size > 0) {
      writer.Add(CharacterWeight(ViewOf(at, size)));
      at += size;
    } else {
      writer.Add(kBadByteWeight + *at++);
    }
  }
}

std::int32_t Collation::CharacterWeight(std::string_view character) const {
  const uchar* bytes = BytesOf(character);
  if (source_ == Source::kCodePoint) {
    my_wc_t code_point = 0;
    charset_->mb_wc(&code_point, bytes, bytes + character.size());
    return static_cast<std::int32_t>(code_point);
  }
  std::array<uchar, 2> buffer{};
  if (source_ == Source::kTable) {
    return BigEndian(Transform(*charset_, character, MY_STRXFRM_LEVEL1, buffer));
  }
  std::int32_t code = BigEndian(character);
  if (character.size() == 1 && !HasFlag(*charset_, MY_CS_BINSORT)) {
    code = charset_->sort_order[code];
  }
  // Beyond ASCII, characters of different sizes interleave by their first byte.
  return code < 0x80 ? code : code << (8 * (charset_->mbmaxlen - character.size()));
}

}  // namespace coldbase::engine

#include "gateway/wire/framer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace coldbase::gateway {
namespace {

constexpr char kBinaryMark = '\x80';
constexpr char kCompactMark = '\x82';
constexpr std::size_t kMaxCallNameBytes = 255;

Failure NotThrift(std::string_view cause) {
  return Fail(ErrorCode::kInvalidArgument, fmt::format("the request is malformed: {}", cause));
}

}  // namespace

// How a value is laid out. For a shape of fixed size, the enumerator's value is that size in bytes.
enum class Framer::Shape : std::uint8_t {
  kNone = 0,
  kByte = 1,
  kShort = 2,
  kInt = 4,
  kLong = 8,
  kVarint,
  kString,
  kStruct,
  kList,
  kMap,
  kStop,
  kUnknown,
};

// Reads the tokens of the binary or the compact protocol. Past the end of the input it reads zeros
// and keeps advancing, so the caller detects an incomplete request by the position.
class Framer::Tokens {
 public:
  Tokens(std::string_view bytes, std::size_t at, bool compact)
      : bytes_(bytes), at_(at), compact_(compact) {}

  std::uint64_t at() const { return at_; }
  bool ran_out() const { return at_ > bytes_.size(); }

  void SkipHeader() {
    if (compact_) {
      at_ += 2;
      Varint();
      SkipString();
      return;
    }
    // The oldest clients put the name first, and no version.
    const bool versioned = bytes_.starts_with(kBinaryMark);
    at_ += versioned ? 4 : 0;
    SkipString();
    at_ += versioned ? 4 : 5;
  }

  Shape Field() {
    const std::uint64_t head = Fixed(1);
    const Shape shape = ShapeOf(compact_ ? head & 0xF : head);
    if (shape == Shape::kStop) return shape;
    if (!compact_) {
      at_ += 2;
      return shape;
    }
    if (head >> 4 == 0) Varint();
    return (head & 0xF) <= 2 ? Shape::kNone : shape;  // A Boolean's value is in its type code.
  }

  // Skips a scalar or a string. For a struct or a container, skips its header and returns its
  // level.
  std::optional<Level> Value(Shape shape) {
    if (shape == Shape::kStruct) return Level();
    if (shape == Shape::kList) return List();
    if (shape == Shape::kMap) return Map();
    if (shape == Shape::kString) SkipString();
    if (shape == Shape::kVarint) Varint();
    if (shape < Shape::kVarint) at_ += static_cast<std::size_t>(shape);
    return std::nullopt;
  }

 private:
  Shape ShapeOf(std::uint64_t type) const {
    using enum Shape;
    static constexpr std::array kBinary = {kStop,   kUnknown, kByte, kByte,    kLong, kUnknown,
                                           kShort,  kUnknown, kInt,  kUnknown, kLong, kString,
                                           kStruct, kMap,     kList, kList};
    static constexpr std::array kCompact = {kStop, kByte,   kByte, kByte, kVarint, kVarint, kVarint,
                                            kLong, kString, kList, kList, kMap,    kStruct};
    if (compact_) return type < kCompact.size() ? kCompact[type] : kUnknown;
    return type < kBinary.size() ? kBinary[type] : kUnknown;
  }

  Level List() {
    const std::uint64_t head = Fixed(1);
    const Shape shape = ShapeOf(compact_ ? head & 0xF : head);
    return {false, {shape, shape}, compact_ && head >> 4 != 0xF ? head >> 4 : Size()};
  }

  Level Map() {
    if (compact_) {
      const std::uint64_t size = Size();
      const std::uint64_t types = size == 0 ? 0 : Fixed(1);
      return {false, {ShapeOf(types >> 4), ShapeOf(types & 0xF)}, 2 * size};
    }
    const std::uint64_t types = Fixed(2);
    return {false, {ShapeOf(types >> 8), ShapeOf(types & 0xFF)}, 2 * Size()};
  }

  void SkipString() {
    const std::uint64_t size = Size();
    at_ += size;
  }

  std::uint64_t Size() {
    const std::uint64_t size = compact_ ? Varint() : Fixed(4);
    return ran_out() ? 0 : std::min<std::uint64_t>(size, UINT32_MAX);
  }

  std::uint64_t Fixed(std::size_t width) {
    at_ += width;
    return ran_out() ? 0 : ByteReader(bytes_.substr(at_ - width)).Fixed(width);
  }

  std::uint64_t Varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = Fixed(1);
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  const std::string_view bytes_;
  std::uint64_t at_;
  const bool compact_;
};

Result<std::size_t> Framer::Measure(std::string_view bytes) {
  if (bytes.size() <= kFrameHeadBytes) return 0;
  if (!dialect_) CB_TRY(DetectDialect(bytes));
  if (!dialect_->framed) return SkipMessage(bytes);

  const std::size_t size = ByteReader(bytes).Fixed(kFrameHeadBytes);
  if (size > max_bytes_) return TooLarge();
  if (bytes.size() < kFrameHeadBytes + size) return 0;
  CB_ASSIGN(const std::size_t walked, SkipMessage(bytes.substr(kFrameHeadBytes, size)));
  if (walked == 0 || walked != size) return NotThrift("its frame has another size");
  return kFrameHeadBytes + size;
}

Status Framer::DetectDialect(std::string_view bytes) {
  // A message starts with its protocol's mark, which is the fifth byte if a frame's size precedes
  // it. The oldest clients send no mark, and start with the 4-byte length of the call's name. The
  // byte 16 (hex) starts a TLS handshake.
  const char first = bytes.front();
  const char fifth = bytes[kFrameHeadBytes];
  if (first == '\x16') {
    return Fail(ErrorCode::kUnsupported, "it speaks TLS; give the gateway --tls-cert");
  }
  if (first == kBinaryMark || first == kCompactMark) {
    dialect_ = {.compact = first == kCompactMark};
  } else if (fifth == kBinaryMark || fifth == kCompactMark || fifth == '\0') {
    dialect_ = {.framed = true, .compact = fifth == kCompactMark};
  } else if (ByteReader(bytes).Fixed(kFrameHeadBytes) <= kMaxCallNameBytes) {
    dialect_ = Dialect();
  } else {
    return Fail(ErrorCode::kUnsupported,
                "it does not speak Thrift's binary or compact protocol; turn off HTTP and SASL");
  }
  return {};
}

Result<std::size_t> Framer::SkipMessage(std::string_view message) {
  do {
    Tokens tokens(message, at_, dialect_->compact);
    if (at_ == 0) {
      tokens.SkipHeader();
      levels_.assign(1, Level());
    } else {
      CB_TRY(SkipElement(tokens));
    }
    if (tokens.at() > max_bytes_) return TooLarge();
    if (tokens.ran_out()) return 0;
    at_ = tokens.at();
  } while (!levels_.empty());
  elements_ = 0;
  return std::exchange(at_, 0);
}

Status Framer::SkipElement(Tokens& tokens) {
  Level& level = levels_.back();
  const Shape shape = level.is_struct ? tokens.Field() : level.shapes[level.left % 2];
  if (tokens.ran_out()) return {};
  if (level.is_struct ? shape == Shape::kStop : level.left == 0) {
    levels_.pop_back();
    return {};
  }
  if (shape >= Shape::kStop) return NotThrift("a value is of no known type");
  const std::optional<Level> inner = tokens.Value(shape);
  if (tokens.ran_out()) return {};
  if (!level.is_struct) --level.left;
  if (!inner) return {};

  elements_ += inner->left;
  if (elements_ > kMaxRequestElements) {
    return Fail(ErrorCode::kInvalidArgument,
                fmt::format("the request has more than {} elements; send smaller batches",
                            kMaxRequestElements));
  }
  if (levels_.size() == kMaxRequestNesting)
    return NotThrift(fmt::format("it nests more than {} deep", kMaxRequestNesting));
  levels_.push_back(*inner);
  return {};
}

Failure Framer::TooLarge() const {
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("the request has more than {} bytes; send smaller batches, or raise the "
                          "gateway's --max-message",
                          max_bytes_));
}

}  // namespace coldbase::gateway

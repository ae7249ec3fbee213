#include "format/key.h"

#include <cstdint>
#include <span>

#include "format/bounded_append.h"
#include "format/words.h"

namespace coldbase::format {
namespace {

// A byte string is stored in zero-padded groups. Each group is followed by its
// number of significant bytes, or by kMoreGroups. Escaping zeros instead would inflate collation
// weights, which are full of them.
constexpr std::size_t kGroupBytes = kWordBytes;
constexpr std::size_t kGroupStride = kGroupBytes + 1;
constexpr std::uint8_t kMoreGroups = kGroupBytes + 1;

constexpr std::uint8_t kNull = 0;
constexpr std::uint8_t kPresent = 1;

constexpr std::uint8_t kTerminator = 0;
constexpr std::uint8_t kEscape = 1;

// Returns the mask that a part's bytes are XORed with. Inverting them makes the part descend.
std::uint64_t Inversion(const KeyPart& part) { return part.descending ? UINT64_MAX : 0; }

char Marker(std::uint64_t marker, std::uint64_t inversion) {
  return static_cast<char>(marker ^ inversion);
}

char* WriteGroups(char* to, std::string_view bytes, std::uint64_t inversion) {
  for (; bytes.size() > kGroupBytes; bytes.remove_prefix(kGroupBytes), to += kGroupStride) {
    StoreLittle(to, LoadLittle(bytes.data()) ^ inversion);
    to[kGroupBytes] = Marker(kMoreGroups, inversion);
  }
  std::uint64_t tail = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    tail |= std::uint64_t{static_cast<std::uint8_t>(bytes[i])} << 8 * i;
  }
  StoreLittle(to, tail ^ inversion);
  to[kGroupBytes] = Marker(bytes.size(), inversion);
  return to + kGroupStride;
}

char* WriteEscaped(char* to, std::string_view bytes, std::uint64_t inversion) {
  for (const char letter : bytes) {
    const auto byte = static_cast<std::uint8_t>(letter);
    if (byte <= kEscape) *to++ = Marker(kEscape, inversion);
    *to++ = Marker(byte <= kEscape ? byte + 1 : byte, inversion);
  }
  *to++ = Marker(kTerminator, inversion);
  return to;
}

// Unescapes a byte string, given without its terminator, and appends it to `out`.
bool Unescape(std::string_view escaped, std::uint64_t inversion, std::string& out) {
  for (std::size_t i = 0; i < escaped.size(); ++i) {
    char byte = Marker(escaped[i], inversion);
    if (byte == kEscape) {
      if (++i == escaped.size()) return false;
      byte = static_cast<char>(Marker(escaped[i], inversion) - 1);
      if (static_cast<std::uint8_t>(byte) > kEscape) return false;
    }
    out.push_back(byte);
  }
  return true;
}

// Returns an upper bound on the bytes that WritePart overwrites.
std::size_t PartBound(const Value& value) { return 1 + kGroupStride + 2 * value.bytes.size(); }

inline char* WritePart(char* to, const Schema& schema, KeyPart part, const Value& value) {
  const Column& column = schema.columns[part.column];
  const std::uint64_t inversion = Inversion(part);
  if (column.nullable) {
    *to++ = Marker(value.null ? kNull : kPresent, inversion);
    if (value.null) return to;
  }
  if (column.kind == ColumnKind::kBytes) {
    return column.escaped ? WriteEscaped(to, value.bytes, inversion)
                          : WriteGroups(to, value.bytes, inversion);
  }
  StoreBig(to, value.integer ^ inversion, column.width);
  return to + column.width;
}

// Returns the size of the part at the front of `key`. If `key` is truncated, the result exceeds its
// size.
std::size_t PartBytes(const Column& column, std::uint64_t inversion, std::string_view key) {
  if (column.nullable && key.starts_with(Marker(kNull, inversion))) return 1;
  std::size_t size = column.nullable ? 1 : 0;
  if (column.kind == ColumnKind::kInteger) return size + column.width;
  if (column.escaped)
    return std::min(key.find(Marker(kTerminator, inversion), size), key.size()) + 1;
  size += kGroupStride;
  while (size <= key.size() && key[size - 1] == Marker(kMoreGroups, inversion)) {
    size += kGroupStride;
  }
  return size;
}

}  // namespace

void AppendKeyPart(std::string& out, const Schema& schema, std::size_t part, const Value& value) {
  AppendBounded(out, PartBound(value),
                [&](char* to) { return WritePart(to, schema, schema.key[part], value); });
}

void AppendKey(std::string& out, const Schema& schema, Row row, std::size_t parts) {
  const std::span<const KeyPart> key(schema.key.data(), parts);
  std::size_t bound = 0;
  for (const KeyPart part : key) bound += PartBound(row[part.column]);
  AppendBounded(out, bound, [&](char* to) {
    for (const KeyPart part : key) to = WritePart(to, schema, part, row[part.column]);
    return to;
  });
}

bool ReadKey(std::string_view key, const Schema& schema, std::span<Value> row,
             std::string& scratch) {
  scratch.clear();
  scratch.reserve(key.size());  // The row points into `scratch`, so it must not reallocate.
  for (const KeyPart& part : schema.key) {
    const Column& column = schema.columns[part.column];
    const std::uint64_t inversion = Inversion(part);
    const std::size_t size = PartBytes(column, inversion, key);
    if (size > key.size()) return false;
    std::string_view bytes = key.substr(0, size);
    key.remove_prefix(size);
    Value& value = row[part.column] = {};
    if (column.nullable) {
      value.null = bytes.front() == Marker(kNull, inversion);
      if (value.null) continue;
      bytes.remove_prefix(1);
    }
    if (column.kind == ColumnKind::kInteger) {
      value.integer =
          ByteReader(bytes).Fixed(column.width) ^ (inversion >> (64 - 8 * column.width));
      continue;
    }
    const std::size_t start = scratch.size();
    if (!column.escaped || !Unescape(bytes.substr(0, bytes.size() - 1), inversion, scratch))
      return false;
    value.bytes = std::string_view(scratch).substr(start);
  }
  return key.empty();
}

std::size_t CommonKeyParts(const Schema& schema, std::string_view left, std::string_view right) {
  std::size_t parts = 0;
  for (const KeyPart& part : schema.key) {
    const std::size_t size = PartBytes(schema.columns[part.column], Inversion(part), left);
    if (size > left.size() || !right.starts_with(left.substr(0, size))) break;
    left.remove_prefix(size);
    right.remove_prefix(size);
    ++parts;
  }
  return parts;
}

}  // namespace coldbase::format

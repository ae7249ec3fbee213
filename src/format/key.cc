#include "format/key.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "format/words.h"

namespace coldbase::format {
namespace {

// Bytes go in zero-padded groups, each followed by how many of its bytes count, or by kMoreGroups.
// Unlike escaping, this costs the same for collation weights, which are full of zeros.
constexpr std::size_t kGroupBytes = kWordBytes;
constexpr std::size_t kGroupStride = kGroupBytes + 1;
constexpr std::uint8_t kMoreGroups = kGroupBytes + 1;

constexpr std::uint8_t kNull = 0;
constexpr std::uint8_t kPresent = 1;

// What every byte of a part is XORed with.
std::uint64_t Inversion(const KeyPart& part) { return part.descending ? UINT64_MAX : 0; }

char Marker(std::uint64_t marker, std::uint64_t inversion) {
  return static_cast<char>(marker ^ inversion);
}

void AppendGroups(std::string& out, std::string_view bytes, std::uint64_t inversion) {
  const std::size_t full_groups = bytes.empty() ? 0 : (bytes.size() - 1) / kGroupBytes;
  const std::size_t start = out.size();
  out.resize(start + (full_groups + 1) * kGroupStride);
  char* to = &out[start];
  for (std::size_t group = 0; group < full_groups; ++group, to += kGroupStride) {
    StoreLittle(to, LoadLittle(&bytes[group * kGroupBytes]) ^ inversion);
    to[kGroupBytes] = Marker(kMoreGroups, inversion);
  }
  const std::string_view tail = bytes.substr(full_groups * kGroupBytes);
  std::ranges::copy(tail, to);
  StoreLittle(to, LoadLittle(to) ^ inversion);
  to[kGroupBytes] = Marker(tail.size(), inversion);
}

// The size of the part at the front of `key`; above the key's own size if that is cut short.
std::size_t PartBytes(const Column& column, std::uint64_t inversion, std::string_view key) {
  if (column.nullable && key.starts_with(Marker(kNull, inversion))) return 1;
  std::size_t size = column.nullable ? 1 : 0;
  if (column.kind == ColumnKind::kInteger) return size + column.width;
  size += kGroupStride;
  while (size <= key.size() && key[size - 1] == Marker(kMoreGroups, inversion)) {
    size += kGroupStride;
  }
  return size;
}

}  // namespace

void AppendKeyPart(std::string& out, const Schema& schema, std::size_t part, const Value& value) {
  const Column& column = schema.columns[schema.key[part].column];
  const std::uint64_t inversion = Inversion(schema.key[part]);
  if (column.nullable) {
    out.push_back(Marker(value.null ? kNull : kPresent, inversion));
    if (value.null) return;
  }
  if (column.kind == ColumnKind::kBytes) {
    AppendGroups(out, value.bytes, inversion);
    return;
  }
  std::array<char, kWordBytes> word{};
  StoreBig(word.data(), value.integer ^ inversion, column.width);
  out.append(word.data(), column.width);
}

void AppendKey(std::string& out, const Schema& schema, Row row, std::size_t parts) {
  for (std::size_t part = 0; part < parts; ++part) {
    AppendKeyPart(out, schema, part, row[schema.key[part].column]);
  }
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

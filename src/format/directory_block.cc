#include "format/directory_block.h"

#include <algorithm>

#include "base/bytes.h"
#include "format/compression.h"
#include "format/errors.h"
#include "format/words.h"

namespace coldbase::format {
namespace {

constexpr std::uint64_t kHasNull = 1;
constexpr std::uint64_t kHasExtent = 2;

// A range that matches every value, so it never lets a reader skip a block.
constexpr ColumnRange kAnyValue = {.min = 0, .max = UINT64_MAX, .has_null = true};

// A column's minimum is stored as its difference from the minimum in the previous entry.
std::uint64_t BaseOf(const ZoneMap& before, std::size_t column) {
  return column < before.ranges.size() ? before.ranges[column].min : 0;
}

void AppendEntry(std::string& out, const DirectoryEntry& entry, const ZoneMap& before) {
  const ZoneMap& zone_map = entry.zone_map;
  AppendVarint(out, entry.place.ordinal);
  AppendVarint(out, entry.place.bytes);
  AppendSized(out, zone_map.first_key);
  AppendSized(out, zone_map.last_key);
  AppendVarint(out, zone_map.entries);
  AppendVarint(out, zone_map.tombstones);
  AppendVarint(out, zone_map.ranges.size());
  for (std::size_t column = 0; column < zone_map.ranges.size(); ++column) {
    const ColumnRange& range = zone_map.ranges[column];
    const bool has_extent = range.min <= range.max;
    AppendFixed(out, (range.has_null ? kHasNull : 0) | (has_extent ? kHasExtent : 0), 1);
    if (!has_extent) continue;
    AppendVarint(out, Zigzag(range.min - BaseOf(before, column)));
    AppendVarint(out, range.max - range.min);
  }
}

ColumnRange ReadRange(ByteReader& reader, std::uint64_t base) {
  const std::uint64_t flags = reader.Fixed(1);
  if (flags > (kHasNull | kHasExtent)) reader.Reject();
  ColumnRange range{.has_null = (flags & kHasNull) != 0};
  if ((flags & kHasExtent) != 0) {
    range.min = base + Unzigzag(reader.Varint());
    range.max = range.min + reader.Varint();
    if (range.max < range.min) reader.Reject();
  }
  return range;
}

DirectoryEntry ReadEntry(ByteReader& reader, const ZoneMap& before) {
  DirectoryEntry entry;
  ZoneMap& zone_map = entry.zone_map;
  entry.place.ordinal = reader.Varint();
  entry.place.bytes = reader.Varint();
  zone_map.first_key = reader.Sized();
  zone_map.last_key = reader.Sized();
  zone_map.entries = reader.Varint();
  zone_map.tombstones = reader.Varint();
  const std::size_t columns = reader.Count();
  for (std::size_t column = 0; column < columns && reader.ok(); ++column) {
    zone_map.ranges.push_back(ReadRange(reader, BaseOf(before, column)));
  }
  zone_map.ranges.shrink_to_fit();
  if (zone_map.entries == 0 || zone_map.tombstones > zone_map.entries ||
      zone_map.first_key > zone_map.last_key || zone_map.first_key < before.last_key) {
    reader.Reject();
  }
  return entry;
}

}  // namespace

void ZoneMap::Extend(const ZoneMap& later) {
  if (later.entries == 0) return;
  if (entries == 0) {
    *this = later;
    return;
  }
  last_key = later.last_key;
  entries += later.entries;
  tombstones += later.tombstones;
  // If only one of the zone maps has a column, the column may hold any value.
  ranges.resize(std::max(ranges.size(), later.ranges.size()), kAnyValue);
  for (std::size_t column = 0; column < ranges.size(); ++column) {
    const ColumnRange& other = column < later.ranges.size() ? later.ranges[column] : kAnyValue;
    ColumnRange& range = ranges[column];
    range = {std::min(range.min, other.min), std::max(range.max, other.max),
             range.has_null || other.has_null};
  }
}

std::size_t ZoneMap::MemoryBytes() const {
  return sizeof(*this) + first_key.capacity() + last_key.capacity() +
         ranges.capacity() * sizeof(ColumnRange);
}

std::string EncodeDirectory(std::span<const DirectoryEntry> entries) {
  const ZoneMap none;
  std::string body;
  AppendVarint(body, entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    AppendEntry(body, entries[i], i == 0 ? none : entries[i - 1].zone_map);
  }
  std::string payload;
  AppendCompressed(payload, body);
  return payload;
}

Result<std::vector<DirectoryEntry>> DecodeDirectory(std::string_view payload) {
  CB_ASSIGN(const std::string body, Decompress(payload));
  ByteReader reader(body);
  const ZoneMap none;
  std::vector<DirectoryEntry> entries;
  for (std::size_t left = reader.Count(); left > 0 && reader.ok(); --left) {
    entries.push_back(ReadEntry(reader, entries.empty() ? none : entries.back().zone_map));
  }
  if (entries.empty() || !reader.Finished()) return Malformed("directory block");
  return entries;
}

}  // namespace coldbase::format

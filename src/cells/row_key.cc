#include "cells/row_key.h"

#include <fmt/format.h>

#include <algorithm>

#include "cells/options.h"
#include "hbase/names.h"

namespace coldbase::cells {
namespace {

constexpr std::size_t kMaxShownBytes = 60;

std::size_t LastKeyPart(const Design& design) {
  std::size_t slot = design.slots.size() - 1;
  while (design.slots[slot].role != Role::kKeyPart) --slot;
  return slot;
}

}  // namespace

std::string Quoted(std::string_view bytes) {
  return fmt::format("'{}{}'", hbase::EscapeBytes(bytes.substr(0, kMaxShownBytes)),
                     bytes.size() > kMaxShownBytes ? "..." : "");
}

void AppendNativeRowKey(std::string& out, const Design& design, std::string_view key) {
  if (design.salt_buckets != 0) {
    // The hash is FNV-1a, which other HBase clients can reproduce in a few lines.
    std::uint32_t hash = 0x811C9DC5;
    for (const char byte : key) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x01000193;
    out.push_back(static_cast<char>(hash % design.salt_buckets));
  }
  out.append(key);
}

Status JoinKey(const Design& design, format::Row row, std::string& row_key) {
  row_key.clear();
  const std::size_t last = LastKeyPart(design);
  for (std::size_t i = 0; i <= last; ++i) {
    const Slot& slot = design.slots[i];
    if (slot.role != Role::kKeyPart) continue;
    if (row[i].null)
      return Invalid(fmt::format("column `{}` is in the row key, and cannot be NULL", slot.column));
    const std::size_t start = row_key.size();
    row_key.append(row[i].bytes);
    if (i == last) break;
    row_key.append(design.separator);
    if (slot.width == 0 && row_key.find(design.separator, start) != start + row[i].bytes.size()) {
      return Invalid(
          fmt::format("{} in column `{}` holds the KEY_SEPARATOR {}, so two keys could be the "
                      "same; change the value",
                      Quoted(row[i].bytes), slot.column, Quoted(design.separator)));
    }
  }
  return row_key.empty() ? Invalid("a row key cannot be empty") : Status();
}

Status SplitKey(const Design& design, std::string_view row_key, std::span<format::Value> row) {
  std::string_view rest = row_key;
  const std::size_t last = LastKeyPart(design);
  for (std::size_t i = 0; i < last; ++i) {
    const Slot& slot = design.slots[i];
    if (slot.role != Role::kKeyPart) continue;
    const std::size_t size = slot.width != 0 ? slot.width : rest.find(design.separator);
    if (size > rest.size() || !rest.substr(size).starts_with(design.separator)) {
      return Invalid(fmt::format(
          "row {} has no part for column `{}` and a separator after it; map the key as one column",
          Quoted(row_key), slot.column));
    }
    row[i] = format::Value::Bytes(rest.substr(0, size));
    rest.remove_prefix(size + design.separator.size());
  }
  row[last] = format::Value::Bytes(rest);
  return {};
}

// In an escaped part, 01 01 stands for the byte 00, 01 02 stands for 01, and 00 ends the part.
std::string TakeEscapedPart(std::string_view& key) {
  std::string value;
  while (!key.empty()) {
    const char byte = key.front();
    key.remove_prefix(1);
    if (byte == '\0') return value;
    if (byte != '\1') {
      value.push_back(byte);
    } else if (!key.empty() && key.front() != '\0') {
      value.push_back(static_cast<char>(std::min(static_cast<std::uint8_t>(key.front()) - 1, 2)));
      key.remove_prefix(1);
    }
  }
  return value;
}

}  // namespace coldbase::cells

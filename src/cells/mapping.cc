#include "cells/mapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace coldbase::cells {
namespace {

using Nature = SqlColumn::Nature;

constexpr std::string_view kDefaultFamily = "cf";

struct MappingEntry {
  std::string text;
  Slot slot;
  std::vector<std::string> formats;  // What follows the #.
};

Failure BadEntry(const MappingEntry& entry, std::string_view why) {
  return Invalid(fmt::format("MAPPING entry '{}' {}", entry.text, why));
}

Result<MappingEntry> ReadEntry(const std::string& text) {
  MappingEntry entry{text};
  const std::size_t hash = text.find('#');
  const std::string place = text.substr(0, hash);
  if (hash != std::string::npos) {
    entry.formats = Split(text.substr(hash + 1), ':');
    if (entry.formats.empty()) return BadEntry(entry, "has nothing after its #");
  }
  if (std::ranges::count(place, ':') != 1)
    return BadEntry(entry, "needs one colon, as in family:qualifier");
  Slot& slot = entry.slot;
  if (place.front() == ':') {
    if (place != ":key" && place != ":timestamp" && place != ":qualifier") {
      return BadEntry(
          entry, "is not known; use :key, :timestamp, :qualifier, family:qualifier or family:");
    }
    slot.role = place == ":key"         ? Role::kKeyPart
                : place == ":timestamp" ? Role::kTimestamp
                                        : Role::kQualifier;
    return entry;
  }
  slot.family = place.substr(0, place.find(':'));
  slot.qualifier = place.substr(slot.family.size() + 1);
  CB_TRY(CheckFamilyName(slot.family));
  slot.role =
      slot.qualifier.empty() || slot.qualifier.ends_with(".*") ? Role::kObject : Role::kCell;
  if (slot.qualifier.ends_with(".*")) slot.qualifier.resize(slot.qualifier.size() - 2);
  return entry;
}

// Returns whether the format is binary, or nullopt if the table's default applies.
Result<std::optional<bool>> ReadFormat(const MappingEntry& entry, std::size_t place) {
  if (entry.formats.empty() || entry.formats[place] == "-") return std::nullopt;
  const std::string word = Lower(entry.formats[place]);
  if (!word.empty() && std::string_view("string").starts_with(word)) return false;
  if (!word.empty() && std::string_view("binary").starts_with(word)) return true;
  return BadEntry(entry, "has an unknown format; use #s, #b or #-");
}

Status BindObjectColumn(MappingEntry& entry, const SqlColumn& column, bool binary_by_default) {
  if (column.nature != Nature::kText)
    return BadEntry(entry, fmt::format("is many cells, so column `{}` must be JSON", column.name));
  if (!entry.formats.empty() && entry.formats.size() != 2)
    return BadEntry(entry, "takes two formats, for names and values, as in #s:b");
  CB_ASSIGN(const auto names, ReadFormat(entry, 0));
  CB_ASSIGN(const auto values, ReadFormat(entry, 1));
  // As in Hive, the table's default format does not apply to strings.
  entry.slot.binary_names = names.value_or(false);
  entry.slot.binary = values.value_or(binary_by_default && !entry.formats.empty());
  return {};
}

Status BindColumn(MappingEntry& entry, const SqlColumn& column, bool binary_by_default) {
  Slot& slot = entry.slot;
  slot.column = column.name;
  if (!column.options.empty()) {
    return Invalid(fmt::format("column `{}` cannot have {}: MAPPING decides that", column.name,
                               column.options.begin()->first));
  }
  if (slot.role == Role::kObject) return BindObjectColumn(entry, column, binary_by_default);
  if (entry.formats.size() > 1) return BadEntry(entry, "takes one format, as in #b");
  CB_ASSIGN(const auto binary, ReadFormat(entry, 0));
  if (slot.role == Role::kTimestamp) {
    if (column.holds_milliseconds) return {};
    return Invalid(fmt::format(
        "column `{}` is the :timestamp, so it must be BIGINT, TIMESTAMP(3) or DATETIME(3)",
        column.name));
  }
  if (binary == true && column.nature == Nature::kOther) {
    return BadEntry(entry, fmt::format("is binary, which the type of column `{}` cannot be; use #s",
                                       column.name));
  }
  const bool names_cell = slot.role == Role::kKeyPart || slot.role == Role::kQualifier;
  slot.binary = column.nature == Nature::kBytes
                    ? names_cell || binary.value_or(binary_by_default)
                    : column.nature == Nature::kNumber && binary.value_or(binary_by_default);
  if (slot.role == Role::kKeyPart && slot.binary) slot.width = column.binary_width;
  return {};
}

std::ptrdiff_t CountOf(const std::vector<MappingEntry>& entries, Role role) {
  return std::ranges::count(entries, role,
                            [](const MappingEntry& entry) { return entry.slot.role; });
}

Result<Shape> ChooseShape(std::vector<MappingEntry>& entries) {
  const auto count = [&](Role role) { return CountOf(entries, role); };
  if (count(Role::kTimestamp) > 1 || count(Role::kQualifier) > 1)
    return Invalid("MAPPING has :timestamp or :qualifier twice");
  if (count(Role::kCell) + count(Role::kObject) == 0)
    return Invalid("MAPPING names no cell; add one, as in ':key,cf:value'");
  if (count(Role::kQualifier) == 0) return Shape::kRows;
  if (count(Role::kCell) != 0 || count(Role::kObject) != 1) {
    return Invalid(
        "a MAPPING with :qualifier takes one family for its value, as in ':key,:qualifier,cf:'");
  }
  for (MappingEntry& entry : entries) {
    if (entry.slot.role == Role::kObject) entry.slot.role = Role::kValue;
  }
  return count(Role::kTimestamp) == 0 ? Shape::kCells : Shape::kVersions;
}

// Refuses two columns that map the same cell, since a row could give them different values.
Status CheckNoSharedCells(const std::vector<MappingEntry>& entries) {
  std::set<std::tuple<Role, std::string_view, std::string_view>> places;
  for (const MappingEntry& entry : entries) {
    const Slot& slot = entry.slot;
    if (!slot.family.empty() && !places.emplace(slot.role, slot.family, slot.qualifier).second)
      return BadEntry(entry, "is there twice");
  }
  const auto nested = std::ranges::adjacent_find(places, [](const auto& first, const auto& second) {
    return get<0>(first) == Role::kObject && get<0>(second) == Role::kObject &&
           get<1>(first) == get<1>(second) && get<2>(second).starts_with(get<2>(first));
  });
  if (nested == places.end()) return {};
  return Invalid(
      fmt::format("two JSON columns would share cells of family '{}'; give them distinct prefixes",
                  get<1>(*nested)));
}

Status CheckSeparator(const Options& options, const std::vector<Slot>& slots,
                      const Design& design) {
  std::vector<const Slot*> parts;
  for (const Slot& slot : slots) {
    if (slot.role == Role::kKeyPart) parts.push_back(&slot);
  }
  if (parts.size() == 1 && options.contains("KEY_SEPARATOR"))
    return Invalid("KEY_SEPARATOR needs several :key entries in MAPPING");
  parts.pop_back();
  if (!design.separator.empty() || std::ranges::all_of(parts, &Slot::width)) return {};
  return Invalid("a key of several columns needs KEY_SEPARATOR, as in KEY_SEPARATOR='_'");
}

Result<std::vector<Slot>> MapColumns(const Options& options, std::span<const SqlColumn> columns,
                                     Design& design) {
  std::vector<MappingEntry> entries;
  for (const std::string& text : Split(options.at("MAPPING"), ',')) {
    CB_ASSIGN(entries.emplace_back(), ReadEntry(text));
  }
  if (CountOf(entries, Role::kKeyPart) == 0)
    entries.insert(entries.begin(), {":key", {Role::kKeyPart}});
  CB_ASSIGN(design.shape, ChooseShape(entries));
  if (entries.size() != columns.size()) {
    return Invalid(fmt::format(
        "MAPPING has {} entries, the key included, for {}; give one for each stored column",
        entries.size(), FormatCount(columns.size(), "column")));
  }
  CB_TRY(CheckNoSharedCells(entries));
  CB_ASSIGN(const bool binary, IsBinary(options, false));
  std::vector<Slot> slots;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    CB_TRY(BindColumn(entries[i], columns[i], binary));
    slots.push_back(entries[i].slot);
  }
  CB_TRY(CheckSeparator(options, slots, design));
  return slots;
}

Result<Slot> CellFromColumnName(const Options& options, const SqlColumn& column) {
  const Options& with_family = column.options.contains("FAMILY") ? column.options : options;
  Slot slot{.role = Role::kCell, .column = column.name, .qualifier = column.name};
  slot.family = with_family.contains("FAMILY") ? with_family.at("FAMILY") : kDefaultFamily;
  CB_TRY(CheckFamilyName(slot.family));
  if (column.name == kMarkerQualifier)
    return Invalid("the name `#row` is taken in a CELLS table; rename the column");
  CB_ASSIGN(const bool binary_by_default, IsBinary(options, false));
  CB_ASSIGN(const bool binary,
            IsBinary(column.options, binary_by_default && column.nature == Nature::kNumber));
  if (binary && column.nature == Nature::kOther) {
    return Invalid(fmt::format(
        "the type of column `{}` has no binary form; leave its STORAGE_TYPE out", column.name));
  }
  slot.binary = column.nature == Nature::kBytes || (binary && column.nature == Nature::kNumber);
  return slot;
}

}  // namespace

Result<std::vector<Slot>> PlaceColumns(const Options& options, std::span<const SqlColumn> columns,
                                       Design& design) {
  if (options.contains("MAPPING")) return MapColumns(options, columns, design);
  std::vector<Slot> slots;
  for (const SqlColumn& column : columns) {
    CB_ASSIGN(slots.emplace_back(), CellFromColumnName(options, column));
  }
  return slots;
}

}  // namespace coldbase::cells

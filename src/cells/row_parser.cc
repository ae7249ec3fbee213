#include "cells/row_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cells/object.h"
#include "cells/options.h"
#include "cells/row_key.h"
#include "format/key.h"

namespace coldbase::cells {
namespace {

using format::Value;

bool IsOneCell(const Slot& slot) { return slot.role == Role::kCell || slot.role == Role::kMarker; }

}  // namespace

std::int64_t EntryCells::written_at() const {
  return std::ranges::max(cells, {}, &hbase::Cell::timestamp).timestamp;
}

RowParser::RowParser(const Design& design, const format::Schema& schema)
    : design_(design),
      schema_(schema),
      wanted_(design.slots.size(), true),
      texts_(design.slots.size()) {
  BuildSelection();
}

void RowParser::SetColumns(std::span<const std::uint32_t> slots) {
  // A mapped row exists if any one of its cells does, so all of them must be fetched.
  if (design_.mapped()) return;
  for (std::size_t slot = 0; slot < wanted_.size(); ++slot)
    wanted_[slot] = design_.slots[slot].role != Role::kCell;
  for (const std::uint32_t slot : slots) wanted_[slot] = true;
  wanted_[design_.anchor] = true;
  BuildSelection();
}

bool RowParser::FetchesAll(std::span<const std::uint32_t> slots) const {
  return std::ranges::all_of(slots, [this](std::uint32_t slot) { return wanted_[slot]; });
}

void RowParser::BuildSelection() {
  struct Family {
    std::vector<std::string> qualifiers;
    bool has_unwanted = false;
    bool open_ended = false;  // A slot maps a prefix, so the qualifiers cannot be listed.
  };
  std::map<std::string, Family> families;
  fetched_.clear();
  for (std::uint32_t index = 0; index < wanted_.size(); ++index) {
    const Slot& slot = design_.slots[index];
    if (slot.family.empty()) continue;
    Family& family = families[slot.family];
    family.open_ended |= !IsOneCell(slot);
    family.has_unwanted |= !wanted_[index];
    if (!IsOneCell(slot) || !wanted_[index]) continue;
    family.qualifiers.push_back(slot.qualifier);
    fetched_.push_back(index);
  }
  std::ranges::sort(fetched_, {}, [this](std::uint32_t index) {
    return std::tie(design_.slots[index].family, design_.slots[index].qualifier);
  });
  selection_.clear();
  for (auto& [name, family] : families) {
    // HBase reads a whole family faster than a list of all its columns.
    if (family.open_ended || (!family.has_unwanted && !design_.mapped())) {
      selection_.push_back({name});
    } else if (!family.qualifiers.empty()) {
      selection_.push_back({name, std::move(family.qualifiers)});
    }
  }
}

bool IsMapped(const Design& design, const hbase::Cell& cell) {
  return std::ranges::any_of(design.slots, [&](const Slot& slot) {
    return slot.family == cell.family &&
           (IsOneCell(slot) ? cell.qualifier == slot.qualifier
                            : cell.qualifier.starts_with(slot.qualifier));
  });
}

void RowParser::AppendEntries(const hbase::Row& row, std::vector<EntryCells>& entries) const {
  const auto is_mapped = [this](const hbase::Cell& cell) { return IsMapped(design_, cell); };
  if (!design_.row_per_cell()) {
    if (std::ranges::none_of(row.cells, is_mapped)) return;
    EntryCells& entry = entries.emplace_back(EntryCells{row.key, row.cells});
    if (design_.mapped())
      format::AppendKeyPart(entry.mapped_key, schema_, 0, Value::Bytes(row.key));
    return;
  }
  const std::size_t hidden = design_.HiddenPrefix().size();
  for (const hbase::Cell& cell : row.cells) {
    if (!is_mapped(cell)) continue;
    std::string& key = entries.emplace_back(EntryCells{row.key, {&cell, 1}}).mapped_key;
    format::AppendKeyPart(key, schema_, 0, Value::Bytes(row.key));
    format::AppendKeyPart(key, schema_, 1, Value::Bytes(cell.qualifier.substr(hidden)));
    if (design_.shape == Shape::kVersions)
      format::AppendKeyPart(key, schema_, 2, Value::Integer(cell.timestamp));
  }
}

// Merges the row's cells with the wanted slots. Both lists are in HBase's order, and usually match.
void RowParser::ReadCells(const EntryCells& entry, std::span<Value> row) const {
  auto cell = entry.cells.begin();
  for (const std::uint32_t index : fetched_) {
    const Slot& slot = design_.slots[index];
    row[index] = Value::Null();
    for (; cell != entry.cells.end(); ++cell) {
      int order = cell->family.compare(slot.family);
      if (order == 0) order = cell->qualifier.compare(slot.qualifier);
      if (order == 0) row[index] = Value::Bytes(cell++->value);
      if (order >= 0) break;
    }
  }
}

Status RowParser::Read(const EntryCells& entry, std::span<const std::uint32_t> slots,
                       std::span<Value> row) {
  ReadCells(entry, row);
  if (design_.mapped()) {
    CB_TRY(SplitKey(design_, entry.row_key, row));
    for (const std::uint32_t index : slots) CB_TRY(ReadMapped(entry, index, row));
    return {};
  }
  // Every query fetches the anchor cell, and some fetch nothing else. A row without it would show
  // in some queries and not in others, so report it.
  if (row[design_.anchor].null) {
    const Slot& slot = design_.slots[design_.anchor];
    return Invalid(fmt::format(
        "row {} lacks the cell {}:{}; put it, or delete the row, with the client that wrote it",
        Quoted(entry.row_key), slot.family, slot.qualifier));
  }
  const auto is_in_row_key = [this](std::uint32_t index) {
    return design_.slots[index].role == Role::kSortValue;
  };
  if (std::ranges::none_of(slots, is_in_row_key)) return {};
  if (format::ReadKey(entry.row_key.substr(design_.salt_buckets != 0 ? 1 : 0), schema_, row,
                      key_scratch_))
    return {};
  return Invalid(fmt::format(
      "the row key {} is not one of this table's; delete the row with the client that wrote it",
      Quoted(entry.row_key)));
}

Status RowParser::ReadMapped(const EntryCells& entry, std::uint32_t index, std::span<Value> row) {
  const Slot& slot = design_.slots[index];
  const hbase::Cell& first = entry.cells.front();
  switch (slot.role) {
    case Role::kRowKey:
      row[index] = Value::Bytes(entry.row_key);
      break;
    case Role::kVersion:
      row[index] = Value::Integer(first.timestamp);
      break;
    case Role::kValue:
      row[index] = Value::Bytes(first.value);
      break;
    case Role::kQualifier:
      row[index] = Value::Bytes(first.qualifier.substr(design_.HiddenPrefix().size()));
      break;
    case Role::kTimestamp: {
      std::int64_t newest = 0;
      for (const hbase::Cell& cell : entry.cells) {
        if (cell.timestamp > newest && IsMapped(design_, cell)) newest = cell.timestamp;
      }
      row[index] = Value::Bytes(texts_[index] = std::to_string(newest));
      break;
    }
    case Role::kObject: {
      Result<std::string> json =
          WriteObject(design_, slot, MembersAmong(design_, slot, entry.cells));
      if (!json) return WithContext("row " + Quoted(entry.row_key), json.error());
      row[index] = Value::Bytes(texts_[index] = std::move(*json));
      break;
    }
    default:
      break;
  }
  return {};
}

}  // namespace coldbase::cells

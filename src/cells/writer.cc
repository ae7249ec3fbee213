#include "cells/writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/text.h"
#include "cells/changes.h"
#include "cells/object.h"
#include "cells/options.h"
#include "cells/row_key.h"
#include "format/row.h"

namespace coldbase::cells {
namespace {

using hbase::Cell;
using hbase::Mutation;

// Commits whose layers total at most this many bytes are sure to fit into one call to HBase.
constexpr std::uint64_t kSharedCallBytes = std::uint64_t{64} << 10;

std::string QualifierOf(const Design& design, format::Row row) {
  return std::string(design.HiddenPrefix()).append(row[design.Find(Role::kQualifier)].bytes);
}

// Whether an existing cell or delete marker would keep `row` from reading back as written at
// `timestamp`. The cell must not be older than `timestamp`.
bool Hides(const Design& design, format::Row row, std::int64_t timestamp, const Cell& cell) {
  if (cell.kind == Cell::Kind::kDeleteFamily) return true;
  if (cell.kind == Cell::Kind::kDeleteFamilyVersion) return cell.timestamp == timestamp;
  if (cell.kind == Cell::Kind::kDeleteVersion && cell.timestamp != timestamp) return false;
  if (design.row_per_cell())
    return cell.kind != Cell::Kind::kPut && cell.qualifier == QualifierOf(design, row);
  if (cell.kind == Cell::Kind::kPut && cell.timestamp == timestamp) return false;
  for (std::size_t index = 0; index < row.size(); ++index) {
    const Slot& slot = design.slots[index];
    const bool mapped = slot.role == Role::kObject
                            ? IsMember(design, slot, cell.family, cell.qualifier)
                            : slot.family == cell.family && slot.qualifier == cell.qualifier;
    if (mapped && (cell.kind == Cell::Kind::kPut || !row[index].null)) return true;
  }
  return false;
}

}  // namespace

struct Writer::WritePlan {
  std::int64_t put_timestamp = 0;
  std::int64_t delete_timestamp = 0;
  // HBase has nothing of the row, so no delete markers are needed.
  bool new_row = false;
  // Every cell must be written, whether or not it changed.
  bool rewrite = false;
};

Status Writer::Begin(std::int64_t timestamp, std::uint64_t bytes) {
  timestamp_ = timestamp;
  // Separate calls to HBase may land in any order, so a reader could see an update before the
  // insert of its row. Several commits may therefore be buffered together only while they fit into
  // one call. Beyond that, the earlier commits are flushed first.
  buffered_bytes_ += bytes;
  // A commit with a JSON column may read what the previous commit wrote, and one with a :timestamp
  // column may have the same timestamp. Such commits are always flushed one by one.
  const auto needs_ordering = [](const Slot& slot) {
    return slot.role == Role::kObject || slot.role == Role::kTimestamp;
  };
  if (buffered_bytes_ <= kSharedCallBytes && std::ranges::none_of(design_.slots, needs_ordering))
    return {};
  buffered_bytes_ = bytes;
  return Flush();
}

Status Writer::WriteRow(std::string_view key, format::Row row, bool deleted) {
  written_ = true;
  scratch_.clear();
  if (!design_.mapped()) AppendNativeRowKey(scratch_, design_, key);
  Mutation mutation{.row = rows_.CopyToBatch(
                        design_.mapped() ? row[design_.Find(Role::kRowKey)].bytes : scratch_)};
  CB_TRY(design_.row_per_cell() ? WriteCell(row, deleted, mutation)
         : deleted              ? DeleteColumns(mutation)
                                : PutColumns(row, mutation));
  if (mutation.cells.empty()) return {};
  if (std::ranges::count(mutation.cells, Cell::Kind::kPut, &Cell::kind) == 0)
    mutation.kind = Mutation::Kind::kDeleteColumns;
  return rows_.Add(std::move(mutation));
}

Status Writer::WriteCell(format::Row row, bool deleted, Mutation& mutation) {
  const std::uint32_t value = design_.Find(Role::kValue);
  Cell cell{design_.slots[value].family, rows_.CopyToBatch(QualifierOf(design_, row)),
            rows_.CopyToBatch(row[value].bytes), timestamp_};
  if (design_.shape == Shape::kVersions) {
    cell.timestamp = static_cast<std::int64_t>(row[design_.Find(Role::kVersion)].integer);
    if (deleted) cell.kind = Cell::Kind::kDeleteVersion;
  } else if (deleted) {
    cell.timestamp = timestamp_ - 1;
    cell.kind = Cell::Kind::kDeleteColumn;
  }
  mutation.cells.push_back(cell);
  return {};
}

// The delete markers of NULL columns travel in the same put, so that no reader sees half of the
// change.
Status Writer::PutColumns(format::Row row, Mutation& mutation) {
  const std::string_view changes = row[design_.Find(Role::kChanges)].bytes;
  WritePlan plan{.put_timestamp = timestamp_,
                 .delete_timestamp = timestamp_ - 1,
                 .new_row = changes.empty(),
                 .rewrite = design_.lifetime_s != 0};
  const std::optional<std::int64_t> explicit_timestamp = ExplicitTimestamp(design_, row);
  if (explicit_timestamp && (plan.new_row || HasChanged(changes, design_.Find(Role::kTimestamp)))) {
    plan.put_timestamp = plan.delete_timestamp = *explicit_timestamp;
    plan.rewrite = true;
  }
  mutation.cells.reserve(row.size());
  for (std::size_t index = 0; index < row.size(); ++index) {
    const Slot& slot = design_.slots[index];
    const bool write_whole_slot = plan.new_row || plan.rewrite || HasChanged(changes, index);
    if (slot.role == Role::kObject) {
      CB_TRY(PutObject(
          slot, row[index].bytes,
          write_whole_slot ? std::nullopt : std::optional(ChangedMembers(changes, design_, index)),
          plan, mutation));
    } else if (slot.family.empty() || !write_whole_slot) {
      continue;
    } else if (!row[index].null) {
      mutation.cells.push_back(
          {slot.family, slot.qualifier, rows_.CopyToBatch(row[index].bytes), plan.put_timestamp});
    } else if (!plan.new_row && slot.role != Role::kMarker) {
      // The #row cell is never deleted here, since another mapping of the table may rely on it.
      mutation.cells.push_back(
          {slot.family, slot.qualifier, {}, plan.delete_timestamp, Cell::Kind::kDeleteColumn});
    }
  }
  return {};
}

// The HBase row may also have cells of other clients, so it is not deleted as a whole.
Status Writer::DeleteColumns(Mutation& mutation) {
  for (const Slot& slot : design_.slots) {
    if (slot.role == Role::kObject && !slot.qualifier.empty()) {
      CB_TRY(PutObject(slot, "{}", std::nullopt, {.delete_timestamp = timestamp_ - 1}, mutation));
    } else if (!slot.family.empty()) {
      const auto kind =
          slot.role == Role::kObject ? Cell::Kind::kDeleteFamily : Cell::Kind::kDeleteColumn;
      mutation.cells.push_back({slot.family, slot.qualifier, {}, timestamp_ - 1, kind});
    }
  }
  return {};
}

Status Writer::PutObject(const Slot& slot, std::string_view json,
                         std::optional<std::set<std::string>> qualifiers, const WritePlan& plan,
                         Mutation& mutation) {
  CB_ASSIGN(const Members wanted, ReadObject(design_, slot, json));
  if (!qualifiers) {
    qualifiers.emplace();
    for (const auto& [qualifier, value] : wanted) qualifiers->insert(qualifier);
    hbase::Row stored;
    if (!plan.new_row) {
      CB_ASSIGN(stored, link_.client.Get(design_.table(), mutation.row, {{slot.family}},
                                         link_.new_deadline()));
    }
    for (const auto& [qualifier, value] : MembersAmong(design_, slot, stored.cells))
      qualifiers->insert(qualifier);
  }
  for (const std::string& qualifier : *qualifiers) {
    const auto member = wanted.find(qualifier);
    mutation.cells.push_back(member != wanted.end()
                                 ? Cell{slot.family, rows_.CopyToBatch(qualifier),
                                        rows_.CopyToBatch(member->second), plan.put_timestamp}
                                 : Cell{slot.family,
                                        rows_.CopyToBatch(qualifier),
                                        {},
                                        plan.delete_timestamp,
                                        Cell::Kind::kDeleteColumn});
  }
  return {};
}

Status Writer::WriteEntry(std::uint32_t index_id, const format::Schema& schema,
                          std::string_view key, format::Row entry, bool deleted) {
  written_ = true;
  scratch_.assign(1, static_cast<char>(index_id)).append(key);
  Mutation mutation{.row = entries_.CopyToBatch(scratch_)};
  if (deleted) {
    mutation.kind = Mutation::Kind::kDeleteRow;
    mutation.delete_up_to = timestamp_ - 1;
  } else {
    scratch_.clear();
    format::AppendRow(scratch_, schema, entry, false);
    mutation.cells.push_back(
        {kIndexFamily, kIndexQualifier, entries_.CopyToBatch(scratch_), timestamp_});
  }
  return entries_.Add(std::move(mutation));
}

Status Writer::Flush() {
  if (!std::exchange(written_, false)) return {};
  CB_TRY(rows_.Flush());
  CrashPoint("cells-rows-applied");
  return entries_.Flush();
}

std::optional<std::int64_t> ExplicitTimestamp(const Design& design, format::Row row) {
  if (!design.mapped()) return std::nullopt;
  const std::uint32_t index = design.Find(Role::kTimestamp);
  if (index == row.size() || row[index].null) return std::nullopt;
  const std::optional<std::int64_t> timestamp = ParseInteger(row[index].bytes);
  // A NOT NULL column that an INSERT leaves out gets zero, which therefore means no timestamp.
  return timestamp == 0 && !design.row_per_cell() ? std::nullopt : timestamp;
}

Status CheckNotHidden(const Link& link, const Design& design, format::Row row) {
  const std::optional<std::int64_t> timestamp = ExplicitTimestamp(design, row);
  if (!timestamp) return {};
  const std::string row_key(row[design.Find(Role::kRowKey)].bytes);
  hbase::Scan scan{.from = row_key,
                   .to = row_key + '\0',
                   .keys_only = true,
                   .limit = 1,
                   .versions = {.count = hbase::Versions::kAll, .from = *timestamp},
                   .raw = true};
  for (const std::string& family : design.Families()) scan.columns.push_back({family});
  CB_ASSIGN(const std::vector<hbase::Row> found,
            link.client.OpenScanner(design.table(), scan).Next(link.new_deadline()));
  if (found.empty()) return {};
  for (const Cell& cell : found.front().cells) {
    if (!Hides(design, row, *timestamp, cell)) continue;
    return Invalid(fmt::format(
        "HBase would hide the timestamp {} in row {} behind a {} at {}; use a later one",
        *timestamp, Quoted(row_key), cell.kind == Cell::Kind::kPut ? "cell" : "deletion",
        cell.timestamp));
  }
  return {};
}

}  // namespace coldbase::cells

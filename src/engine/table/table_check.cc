#include "engine/table/table_check.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/wall_clock.h"

#include "engine/table/row_decoder.h"
#include "engine/table/row_encoder.h"
#include "format/row.h"

namespace coldbase::engine {
namespace {

// Of a set of entries, whatever their order.
struct Digest {
  std::uint64_t entries = 0;
  std::uint64_t sum = 0;
  std::string scratch;

  void Add(const format::Schema& schema, format::Row entry) {
    scratch.clear();
    format::AppendRow(scratch, schema, entry, false);
    ++entries;
    sum += std::hash<std::string>()(scratch);
  }
};

// Entries up to this timestamp may expire during the check, and are left out of it.
std::int64_t ExpiresSoon(const TableLayout& layout) {
  constexpr std::int64_t kHourMs = 3'600'000;
  const std::int64_t lifetime_ms =
      layout.design() == nullptr ? 0 : 1000 * layout.design()->lifetime_s;
  return lifetime_ms == 0 ? 0
                          : static_cast<std::int64_t>(WallClockMs()) - lifetime_ms +
                                std::min(lifetime_ms / 2, kHourMs);
}

Status Walk(db::Transaction& transaction, db::View view, const db::TableRef& ref,
            std::uint32_t index, std::int64_t too_old,
            const std::function<Status(db::IndexCursor&)>& visit) {
  CB_ASSIGN(const auto cursor, transaction.Read(ref, index, view, db::Caching::kBypass));
  CB_TRY(cursor->Seek(""));
  while (cursor->Valid()) {
    if (cursor->written_at() == 0 || cursor->written_at() > too_old) CB_TRY(visit(*cursor));
    CB_TRY(cursor->Next());
  }
  return {};
}

}  // namespace

Status CheckTable(db::Transaction& transaction, db::View view, TABLE& table,
                  const TableLayout& layout, const db::TableRef& ref,
                  const std::function<Status()>& on_entry) {
  const std::vector<db::IndexDefinition>& indexes = layout.definition.indexes;
  const std::uint32_t first_key_column = indexes.front().primary_columns.front();
  const std::int64_t too_old = ExpiresSoon(layout);
  const auto changed_at = [&]() -> Result<std::uint64_t> {
    CB_ASSIGN(const db::TableVersion version, transaction.VersionOf(ref));
    return version.committed->updated_ms;
  };
  CB_ASSIGN(const std::uint64_t changed_at_start, changed_at());
  RowDecoder decoder(table, layout);
  decoder.Reset(0);
  decoder.AlsoRead(first_key_column);
  for (std::uint32_t field = 0; field < layout.fields.size(); ++field) {
    if (layout.indexes.front().column_of_field[field] != kNoColumn) decoder.Choose(field);
  }
  RowEncoder encoder(table, layout);
  std::vector<Digest> expected(indexes.size());
  table.use_all_columns();
  const auto digest_row = [&](db::IndexCursor& cursor) -> Status {
    CB_TRY(decoder.Read(cursor));
    CB_TRY(decoder.Write(table.record[0]));
    if (table.vfield != nullptr) table.update_virtual_fields(table.file, VCOL_UPDATE_FOR_READ);
    CB_ASSIGN(const auto entries,
              encoder.Encode(table.record[0], decoder.values()[first_key_column].integer));
    if (layout.design() != nullptr) CB_TRY(CheckKeyCells(layout, table.record[0], cursor.key()));
    for (std::size_t index = 0; index < indexes.size(); ++index) {
      expected[index].Add(indexes[index].schema, entries[index]);
    }
    return on_entry();
  };
  CB_TRY(Walk(transaction, view, ref, 0, too_old, digest_row));
  // Others add rows to a CELLS table, and time takes them away.
  std::uint64_t rows = expected.front().entries;
  if (layout.design() == nullptr) {
    CB_ASSIGN(rows, transaction.CountRows(ref, view));
  }
  if (rows != expected.front().entries) {
    return Fail(ErrorCode::kCorrupt, fmt::format("it has {} rows where the journal counts {}",
                                                 expected.front().entries, rows));
  }

  std::vector<format::Value> entry;
  for (std::uint32_t index = 0; index < indexes.size(); ++index) {
    // The primary index has more to compare than the rows only if its key has sort values.
    const auto& parts = layout.indexes[index].parts;
    if (index == 0 &&
        (layout.design() != nullptr || std::ranges::none_of(parts, &PartLayout::own_column)))
      continue;
    Digest found;
    const auto digest_entry = [&](db::IndexCursor& cursor) -> Status {
      CB_TRY(cursor.ReadAll(entry));
      found.Add(indexes[index].schema, entry);
      return on_entry();
    };
    CB_TRY(Walk(transaction, view, ref, index, too_old, digest_entry));
    if (found.entries == rows && found.sum == expected[index].sum) continue;
    if (layout.design() != nullptr && changed_at() != changed_at_start) {
      return Fail(
          ErrorCode::kRefused,
          "it changed while it was checked, and has no snapshots; check it under LOCK TABLES");
    }
    const std::uint32_t key = layout.indexes[index].key_number;
    return Fail(
        ErrorCode::kCorrupt,
        fmt::format("index `{}` does not match the rows ({} entries, {} rows); ALTER TABLE "
                    "... FORCE rebuilds it",
                    key == MAX_KEY ? "hidden" : table.key_info[key].name.str, found.entries, rows));
  }
  return {};
}

}  // namespace coldbase::engine

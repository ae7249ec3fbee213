#include "mariadb/table/table_check.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/wall_clock.h"
#include "format/row.h"
#include "mariadb/table/row_decoder.h"
#include "mariadb/table/row_encoder.h"

namespace coldbase::mariadb {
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

class Checker {
 public:
  Checker(db::Transaction& transaction, db::View view, TABLE& table, const TableLayout& layout,
          const db::TableRef& ref, const std::function<Status()>& on_entry)
      : transaction_(transaction),
        view_(view),
        table_(table),
        layout_(layout),
        ref_(ref),
        on_entry_(on_entry),
        too_old_(ExpiresSoon(layout)),
        expected_(layout.indexes.size()) {}

  Status Check() {
    CB_ASSIGN(changed_at_start_, ChangedAt());
    CB_TRY(DigestRows());
    // Others add rows to a CELLS table, and time takes them away.
    if (layout_.design() == nullptr) CB_TRY(CheckCount());
    // The primary index has more to compare than the rows only if its key has sort values.
    if (layout_.design() == nullptr &&
        std::ranges::any_of(layout_.indexes.front().parts, &PartLayout::own_column))
      CB_TRY(CheckIndex(0));
    for (std::uint32_t index = 1; index < expected_.size(); ++index) CB_TRY(CheckIndex(index));
    return {};
  }

 private:
  std::uint64_t rows() const { return expected_.front().entries; }
  const format::Schema& SchemaOf(std::size_t index) const {
    return layout_.definition.indexes[index].schema;
  }

  Result<std::uint64_t> ChangedAt() {
    CB_ASSIGN(const db::TableVersion version, transaction_.VersionOf(ref_));
    return version.committed->updated_ms;
  }

  Status Walk(std::uint32_t index, const std::function<Status(db::IndexCursor&)>& visit) {
    CB_ASSIGN(const auto cursor, transaction_.Read(ref_, index, view_, db::Caching::kBypass));
    CB_TRY(cursor->Seek(""));
    while (cursor->Valid()) {
      if (cursor->written_at() == 0 || cursor->written_at() > too_old_) CB_TRY(visit(*cursor));
      CB_TRY(cursor->Next());
    }
    return {};
  }

  // Works out from the rows what each index should hold.
  Status DigestRows() {
    const std::uint32_t first_key_column =
        layout_.definition.indexes.front().primary_columns.front();
    RowDecoder decoder(table_, layout_);
    decoder.Reset(0);
    decoder.AlsoRead(first_key_column);
    for (std::uint32_t field = 0; field < layout_.fields.size(); ++field) {
      if (layout_.indexes.front().column_of_field[field] != kNoColumn) decoder.Choose(field);
    }
    RowEncoder encoder(table_, layout_);
    table_.use_all_columns();
    uchar* const record = table_.record[0];
    return Walk(0, [&](db::IndexCursor& cursor) -> Status {
      CB_TRY(decoder.Read(cursor));
      CB_TRY(decoder.Write(record));
      if (table_.vfield != nullptr) table_.update_virtual_fields(table_.file, VCOL_UPDATE_FOR_READ);
      CB_ASSIGN(const auto entries,
                encoder.Encode(record, decoder.values()[first_key_column].integer));
      if (layout_.design() != nullptr) CB_TRY(CheckKeyCells(layout_, record, cursor.key()));
      for (std::size_t index = 0; index < expected_.size(); ++index) {
        expected_[index].Add(SchemaOf(index), entries[index]);
      }
      return on_entry_();
    });
  }

  Status CheckCount() {
    CB_ASSIGN(const std::uint64_t counted, transaction_.CountRows(ref_, view_));
    if (counted == rows()) return {};
    return Fail(ErrorCode::kCorrupt,
                fmt::format("it has {} rows where the journal counts {}", rows(), counted));
  }

  Status CheckIndex(std::uint32_t index) {
    Digest found;
    std::vector<format::Value> entry;
    const auto digest_entry = [&](db::IndexCursor& cursor) -> Status {
      CB_TRY(cursor.ReadAll(entry));
      found.Add(SchemaOf(index), entry);
      return on_entry_();
    };
    CB_TRY(Walk(index, digest_entry));
    if (found.entries == rows() && found.sum == expected_[index].sum) return {};
    if (layout_.design() != nullptr && ChangedAt() != changed_at_start_) {
      return Fail(
          ErrorCode::kRefused,
          "it changed while it was checked, and has no snapshots; check it under LOCK TABLES");
    }
    const std::uint32_t key = layout_.indexes[index].key_number;
    return Fail(ErrorCode::kCorrupt,
                fmt::format("index `{}` does not match the rows ({} entries, {} rows); ALTER TABLE "
                            "... FORCE rebuilds it",
                            key == MAX_KEY ? "hidden" : table_.key_info[key].name.str,
                            found.entries, rows()));
  }

  db::Transaction& transaction_;
  const db::View view_;
  TABLE& table_;
  const TableLayout& layout_;
  const db::TableRef& ref_;
  const std::function<Status()>& on_entry_;
  const std::int64_t too_old_;
  std::vector<Digest> expected_;  // By index.
  std::uint64_t changed_at_start_ = 0;
};

}  // namespace

Status CheckTable(db::Transaction& transaction, db::View view, TABLE& table,
                  const TableLayout& layout, const db::TableRef& ref,
                  const std::function<Status()>& on_entry) {
  return Checker(transaction, view, table, layout, ref, on_entry).Check();
}

}  // namespace coldbase::mariadb

#include "table/table_check.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/wall_clock.h"
#include "format/row.h"
#include "table/layout/row_decoder.h"
#include "table/layout/row_encoder.h"

namespace coldbase::table {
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
std::int64_t ExpiresSoon(const Layout& layout) {
  constexpr std::int64_t kHourMs = 3'600'000;
  const std::int64_t lifetime_ms = 1000 * static_cast<std::int64_t>(layout.lifetime_s());
  return lifetime_ms == 0 ? 0
                          : static_cast<std::int64_t>(WallClockMs()) - lifetime_ms +
                                std::min(lifetime_ms / 2, kHourMs);
}

class Checker {
 public:
  Checker(const TableHandle& table, db::Transaction& transaction, const CheckRequest& request)
      : transaction_(transaction),
        request_(request),
        host_(table.host()),
        layout_(table.layout()),
        mapping_(layout_.mapping()),
        ref_(table.location().ref),
        too_old_(ExpiresSoon(layout_)),
        expected_(mapping_.indexes.size()) {}

  Status Check() {
    CB_ASSIGN(changed_at_start_, ChangedAt());
    CB_TRY(DigestRows());
    // Others add rows to a CELLS table, and time takes them away.
    if (in_blocks()) CB_TRY(CheckCount());
    // The primary index has more to compare than the rows only if its key has sort values.
    if (in_blocks() && std::ranges::any_of(mapping_.indexes.front().parts, &IndexPart::own_column))
      CB_TRY(CheckIndex(0));
    for (std::uint32_t index = 1; index < expected_.size(); ++index) CB_TRY(CheckIndex(index));
    return {};
  }

 private:
  bool in_blocks() const { return layout_.capabilities().immutable_blocks; }
  std::uint64_t rows() const { return expected_.front().entries; }
  const format::Schema& SchemaOf(std::size_t index) const {
    return mapping_.definition.indexes[index].schema;
  }

  Result<std::uint64_t> ChangedAt() {
    CB_ASSIGN(const db::TableVersion version, transaction_.VersionOf(ref_));
    return version.committed->updated_ms;
  }

  Status Walk(std::uint32_t index, const std::function<Status(db::IndexCursor&)>& visit) {
    CB_ASSIGN(const auto cursor,
              transaction_.Read(ref_, index, request_.view, db::Caching::kBypass));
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
        mapping_.definition.indexes.front().primary_columns.front();
    const std::unique_ptr<RowDecoder> decoder = layout_.NewDecoder(host_);
    decoder->Reset(0);
    decoder->AddColumn(first_key_column);
    for (std::uint32_t field = 0; field < mapping_.fields.size(); ++field) {
      if (mapping_.indexes.front().column_of_field[field] != kNoColumn) decoder->AddField(field);
    }
    const std::unique_ptr<RowEncoder> encoder = layout_.NewEncoder(host_);
    Byte* const record = request_.record;
    return Walk(0, [&](db::IndexCursor& cursor) -> Status {
      CB_TRY(decoder->Read(cursor));
      CB_TRY(decoder->Write(record));
      request_.compute_virtual_columns();
      CB_ASSIGN(const auto entries,
                encoder->Encode(record, decoder->values()[first_key_column].integer));
      if (!in_blocks()) CB_TRY(layout_.CheckRowKey(record, cursor.key()));
      for (std::size_t index = 0; index < expected_.size(); ++index) {
        expected_[index].Add(SchemaOf(index), entries[index]);
      }
      return request_.progress(1);
    });
  }

  Status CheckCount() {
    CB_ASSIGN(const std::uint64_t counted, transaction_.CountRows(ref_, request_.view));
    if (counted == rows()) return {};
    return Fail(ErrorCode::kCorrupt,
                fmt::format("it has {} rows where the journal counts {}", rows(), counted));
  }

  Status CheckIndex(std::uint32_t index) {
    Digest found;
    std::vector<format::Value> entry;
    const auto digest_entry = [&](db::IndexCursor& cursor) -> Status {
      CB_TRY(cursor.ReadAll(entry));
      if (index == 0) {
        for (const std::uint32_t column : mapping_.unused_columns) entry[column] = {};
      }
      found.Add(SchemaOf(index), entry);
      return request_.progress(1);
    };
    CB_TRY(Walk(index, digest_entry));
    if (found.entries == rows() && found.sum == expected_[index].sum) return {};
    if (!in_blocks() && ChangedAt() != changed_at_start_) {
      return Fail(
          ErrorCode::kRefused,
          "it changed while it was checked, and has no snapshots; check it under LOCK TABLES");
    }
    const std::uint32_t key = mapping_.indexes[index].key_number;
    return Fail(ErrorCode::kCorrupt,
                fmt::format("index `{}` does not match the rows ({} entries, {} rows); ALTER TABLE "
                            "... FORCE rebuilds it",
                            key == kNoKey ? "hidden" : mapping_.spec->schema.keys[key].name,
                            found.entries, rows()));
  }

  db::Transaction& transaction_;
  const CheckRequest& request_;
  Host& host_;
  const Layout& layout_;
  const RowMapping& mapping_;
  const db::TableRef& ref_;
  const std::int64_t too_old_;
  std::vector<Digest> expected_;  // By index.
  std::uint64_t changed_at_start_ = 0;
};

}  // namespace

Status CheckTable(const TableHandle& table, db::Transaction& transaction,
                  const CheckRequest& request) {
  return Checker(table, transaction, request).Check();
}

}  // namespace coldbase::table

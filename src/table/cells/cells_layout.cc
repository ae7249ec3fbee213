#include "table/cells/cells_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "cells/row_key.h"
#include "cells/tables.h"
#include "table/cells/cell_alter.h"
#include "table/cells/cell_rows.h"
#include "table/cells/cell_store.h"
#include "table/cells/cell_writes.h"
#include "table/cells/mapped_search.h"
#include "table/cells/placement.h"
#include "table/cells/stored_design.h"

namespace coldbase::table {
namespace {

// Nothing counts the keys of a CELLS table, and other programs may have filled it. These guesses
// favour an index, since a scan that was not needed costs far more than a range that was too wide.
constexpr std::uint64_t kAssumedRows = 10'000;
constexpr std::uint64_t kAssumedRowsPerValue = 10;

class CellsLayout final : public Layout {
 public:
  CellsLayout(RowMapping mapping, const Capabilities& capabilities, CellSchema cells)
      : Layout(std::move(mapping), capabilities), cells_(std::move(cells)) {}

  std::unique_ptr<RowEncoder> NewEncoder(Host& host) const override {
    return NewCellEncoder(mapping(), cells_, host);
  }
  std::unique_ptr<RowDecoder> NewDecoder(Host& host) const override {
    return NewCellDecoder(mapping(), cells_, host);
  }
  std::unique_ptr<UnorderedSearch> NewUnorderedSearch(Host& host,
                                                      RowReader& reader) const override {
    if (!cells_.mapped_key || cells_.mapped_key->ordered()) return nullptr;
    return std::make_unique<MappedSearch>(*cells_.mapped_key, primary_schema(), host, reader);
  }

  void EncodeSearchKey(std::string& key, Host& host, std::uint32_t index,
                       KeyImage image) const override {
    if (!cells_.mapped_key) {
      Layout::EncodeSearchKey(key, host, index, image);
    } else if (image.parts == 0) {
      key.clear();
    } else {
      // A value that cannot be a row key becomes the empty row key, which no row has.
      key = cells_.mapped_key->EntryKey(host, primary_schema(), image.bytes)
                .value_or(std::string(1, '\0'));
    }
  }

  bool IsAlwaysRead(std::uint32_t field) const override { return cells_.in_mapped_key[field]; }

  std::uint64_t MaxImplicitKeyBytes() const override {
    if (!cells_.design.mapped()) return sizeof(std::uint64_t);
    // A character takes up to four bytes, a number up to 20 digits, and any byte may be escaped.
    std::uint64_t bytes = 0;
    for (std::uint32_t field = 0; field < spec().fields.size(); ++field) {
      if (!cells_.in_mapped_key[field]) continue;
      bytes += 4 * std::max<std::uint64_t>(spec().MaxCharacters(field), 20) +
               2 * cells_.design.separator.size() + 1;
    }
    return bytes;
  }

  // A row holds its key twice, as its row key and in cells, and another program may have changed
  // those cells.
  Status CheckRowKey(const Byte* record, std::string_view key) const override {
    if (!mapping().indexes.front().parts.front().codec ||
        key == ComputePrimaryKey(mapping(), record, 0))
      return {};
    return Fail(ErrorCode::kCorrupt, fmt::format("the key cells of row {} are not those of its row "
                                                 "key; ALTER TABLE ... FORCE goes by the cells",
                                                 cells::Quoted(key)));
  }

  Status Write(const TableLocation& table, db::Transaction& transaction,
               const RowChange& change) const override {
    return WriteCellRow(mapping(), cells_, table, transaction, change);
  }

  std::uint64_t MinEstimatedRows() const override { return kAssumedRows; }

  std::vector<double> EstimateRowsPerKey(const db::Table& /*stored*/,
                                         std::uint32_t index) const override {
    const IndexMapping& index_mapping = mapping().indexes[index];
    const Key& key = spec().schema.keys[index_mapping.key_number];
    std::vector<double> rows;
    for (std::size_t parts = 1; parts <= std::max(index_mapping.parts.size(), key.parts.size());
         ++parts) {
      const bool one_row = key.unique && parts >= key.parts.size();
      rows.push_back(one_row ? 1 : kAssumedRowsPerValue / static_cast<double>(parts));
    }
    return rows;
  }

  Result<std::uint64_t> EstimateRowsInRange(const TableLocation& /*table*/,
                                            db::Transaction& /*transaction*/, Host& /*host*/,
                                            std::uint32_t /*index*/, const KeyRange& range,
                                            std::uint64_t table_rows) const override {
    const auto& [low, high] = range;
    if (!low || !high) return table_rows / 10;
    const bool one_value = low->image_bytes == high->image_bytes &&
                           std::memcmp(low->key.bytes, high->key.bytes, low->image_bytes) == 0;
    const std::size_t parts = std::max(low->key.parts, high->key.parts);
    if (!one_value && parts <= 1) return table_rows / 50;
    return std::max<std::uint64_t>(kAssumedRowsPerValue * 4 / (parts + 1), 2);
  }

  bool MatchesOptions() const override {
    if (spec().layout != LayoutKind::kCells) return false;
    Result<CellPlan> plan = CellPlan::FromOptions(spec());
    if (!plan) return false;
    plan->Inherit(cells_.design);
    CellSchema asked;
    return BuildCellMapping(mapping().spec, mapping().indexes.front().column_of_field,
                            std::move(*plan), asked, &definition()) &&
           asked.design == cells_.design;
  }

  Result<CreatePlan> PlanCreate(db::Database& database, Host& host,
                                const CreateRequest& request) const override {
    return PlaceCellTable(mapping(), cells_, database, host, request);
  }

  Result<std::optional<db::TableDefinition>> PlanInstantAlter(
      const AlterRequest& request) const override {
    // An instant ALTER derives the new definition from the table's options. A partition that was
    // stored with other options would lose them.
    if (!MatchesOptions()) return std::nullopt;
    return PlanInstantCellAlter(mapping(), cells_.design, request);
  }

  Status CheckInstantAlter(const AlterRequest& request) const override {
    return cells_.design.mapped() ? CheckMappingKeepsColumns(mapping(), request) : Status();
  }

  Status PrepareInstantAlter(const TableLocation& table, const db::TableDefinition& planned,
                             const Progress& progress) const override {
    CB_ASSIGN(const cells::Design after, DecodeDesign(planned.base.value()));
    return UpdateHBaseTables(table, cells_.design, after, progress);
  }

  Result<CopyCheck> CheckCopyLosesNothing(const TableLocation& table,
                                          const Progress& progress) const override {
    return CheckCopyLosesNoCells(table, cells_.design, progress);
  }

  Status Compact(const TableLocation& table, const Progress& progress) const override {
    CB_ASSIGN(const cells::Link link, LinkTo(*table.database));
    CB_TRY(table.database->applier().Drain(table.ref.id, [&] { return !progress(0); }));
    for (const hbase::TableName& name :
         cells::TablesOf(cells_.design, mapping().indexes.size() > 1)) {
      CB_TRY(cells::Compact(link, name, [&] { return progress(0); }));
    }
    return {};
  }

  std::uint64_t lifetime_s() const override { return cells_.design.lifetime_s; }

 private:
  const format::Schema& primary_schema() const { return definition().indexes.front().schema; }

  const CellSchema cells_;
};

std::shared_ptr<const Layout> MakeCellsLayout(RowMapping mapping, CellSchema cells) {
  const Layout::Capabilities capabilities{
      .ordered_keys = !cells.mapped_key || cells.mapped_key->ordered(),
      .hidden_key = mapping.spec->primary_key() == kNoKey && !cells.design.mapped(),
      .copy_may_lose_data = !cells.design.external};
  return std::make_shared<const CellsLayout>(std::move(mapping), capabilities, std::move(cells));
}

}  // namespace

Result<std::shared_ptr<const Layout>> NewCellsLayout(std::shared_ptr<const TableSpec> spec) {
  CB_ASSIGN(CellPlan plan, CellPlan::FromOptions(*spec));
  CellSchema cells;
  CB_ASSIGN(RowMapping mapping, BuildCellMapping(std::move(spec), {}, std::move(plan), cells));
  return MakeCellsLayout(std::move(mapping), std::move(cells));
}

Result<std::shared_ptr<const Layout>> OpenCellsLayout(std::shared_ptr<const TableSpec> spec,
                                                      std::vector<std::uint32_t> positions,
                                                      const db::TableDefinition& stored) {
  CB_ASSIGN(const cells::Design design, DecodeDesign(stored.base.value()));
  CellPlan plan = CellPlan::FromDesign(design, positions);
  CellSchema cells;
  CB_ASSIGN(RowMapping mapping, BuildCellMapping(std::move(spec), std::move(positions),
                                                 std::move(plan), cells, &stored));
  if (cells.design != design) return DefinitionMismatch();
  CB_TRY(AdoptStoredDefinition(mapping, stored));
  return MakeCellsLayout(std::move(mapping), std::move(cells));
}

}  // namespace coldbase::table

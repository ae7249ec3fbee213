#include "table/packed/packed_layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/index/statistics.h"

namespace coldbase::table {
namespace {

// Each unused column still takes a few bytes of every new row until that is in a block.
constexpr std::size_t kMaxUnusedColumns = 1000;

class PackedEncoder final : public RowEncoder {
 public:
  explicit PackedEncoder(const RowMapping& mapping) : RowEncoder(mapping) {
    for (std::size_t field = 0; field < mapping.fields.size(); ++field) {
      for (format::Value* target : TargetsOf(field))
        copies_.push_back({&mapping.fields[field], target});
    }
  }

 private:
  struct Copy {
    const FieldCodec* codec = nullptr;
    format::Value* target = nullptr;
  };

  Status EncodeFields(const Byte* record) override {
    for (const Copy& copy : copies_) *copy.target = copy.codec->Read(record);
    return {};
  }

  std::vector<Copy> copies_;
};

class PackedDecoder final : public RowDecoder {
 public:
  using RowDecoder::RowDecoder;

  Status Write(Byte* record) override {
    const format::Row row = values();
    for (const Target& target : targets()) {
      const bool fits = target.codec->borrows() ? WriteBlob(target, record)
                                                : target.codec->Write(row[target.column], record);
      if (!fits) [[unlikely]]
        return Fail(ErrorCode::kCorrupt, "a stored value does not fit its column");
    }
    return {};
  }

 private:
  // The value borrows from a block, which the cache may free while the server still has the record.
  bool WriteBlob(const Target& target, Byte* record) {
    format::Value value = values()[target.column];
    value.bytes = BlobOf(target.field).assign(value.bytes);
    return target.codec->Write(value, record);
  }
};

Status RefuseCellOptions(const TableSpec& spec) {
  for (std::size_t field = 0; field < spec.fields.size(); ++field) {
    const cells::Options& own = spec.fields[field].options;
    if (own.empty()) continue;
    return cells::Invalid(
        fmt::format("{} of column `{}` does not apply to LAYOUT=PACKED; say LAYOUT=CELLS, or "
                    "MODIFY the column without it",
                    own.begin()->first, spec.column(field).name));
  }
  if (spec.options.empty()) return {};
  return cells::Invalid(fmt::format(
      "{0} does not apply to LAYOUT=PACKED; say LAYOUT=CELLS, or take it away with {0}=DEFAULT",
      spec.options.begin()->first));
}

// Where the rows that exist already have their columns. It is empty for a new table.
struct Placement {
  std::vector<std::uint32_t> positions;
  std::vector<std::uint32_t> unused_columns;
  format::Schema primary_index;
};

Result<RowMapping> BuildPackedMapping(std::shared_ptr<const TableSpec> spec, Placement placement,
                                      const db::TableDefinition* stored = nullptr) {
  RowMappingBuilder builder(std::move(spec), std::move(placement.positions),
                            RowMappingBuilder::Values::kTyped);
  CB_TRY(builder.KeepUnusedColumns(placement.unused_columns, placement.primary_index));
  CB_TRY(builder.StartPrimaryIndex());
  CB_TRY(builder.AddPrimaryKey());
  return builder.Finish(stored);
}

// The columns of the primary index whose fields the altered table does not have.
std::vector<std::uint32_t> DroppedColumns(const RowMapping& before, const AlterRequest& request) {
  std::vector<std::uint32_t> dropped;
  for (std::uint32_t field = 0; field < before.fields.size(); ++field) {
    const std::uint32_t column = before.indexes.front().column_of_field[field];
    if (column != kNoColumn && std::ranges::count(request.old_fields, field) == 0)
      dropped.push_back(column);
  }
  return dropped;
}

class PackedLayout final : public Layout {
 public:
  using Layout::Layout;

  std::unique_ptr<RowEncoder> NewEncoder(Host& /*host*/) const override {
    return std::make_unique<PackedEncoder>(mapping());
  }
  std::unique_ptr<RowDecoder> NewDecoder(Host& /*host*/) const override {
    return std::make_unique<PackedDecoder>(mapping());
  }
  std::unique_ptr<UnorderedSearch> NewUnorderedSearch(Host& /*host*/,
                                                      RowReader& /*reader*/) const override {
    return nullptr;
  }
  bool IsAlwaysRead(std::uint32_t /*field*/) const override { return false; }
  std::uint64_t MaxImplicitKeyBytes() const override { return sizeof(std::uint64_t); }
  // Keys are computed from the stored columns, so they cannot disagree with them.
  Status CheckRowKey(const Byte* /*record*/, std::string_view /*key*/) const override { return {}; }

  Status Write(const TableLocation& table, db::Transaction& transaction,
               const RowChange& change) const override {
    return ApplyChange(table.ref, transaction, change);
  }

  // The optimizer takes an estimate of zero to mean that the table is certainly empty, but an older
  // snapshot may still have rows.
  std::uint64_t MinEstimatedRows() const override { return 1; }
  std::vector<double> EstimateRowsPerKey(const db::Table& stored,
                                         std::uint32_t index) const override {
    return db::EntriesPerKey(*stored.SchemaOf(index), stored.indexes[index]);
  }
  Result<std::uint64_t> EstimateRowsInRange(const TableLocation& table,
                                            db::Transaction& transaction, Host& host,
                                            std::uint32_t index, const KeyRange& range,
                                            std::uint64_t /*table_rows*/) const override {
    return transaction.Estimate(table.ref, index, EncodeBound(host, index, range.low),
                                EncodeBound(host, index, range.high));
  }

  bool MatchesOptions() const override { return true; }
  Result<CreatePlan> PlanCreate(db::Database& /*database*/, Host& /*host*/,
                                const CreateRequest& /*request*/) const override {
    return CreatePlan{definition()};
  }
  Result<std::optional<db::TableDefinition>> PlanInstantAlter(
      const AlterRequest& request) const override {
    if (request.altered->layout != LayoutKind::kPacked) return std::nullopt;
    CB_TRY(RefuseCellOptions(*request.altered));
    const std::vector<std::uint32_t> dropped = DroppedColumns(mapping(), request);
    std::vector<std::uint32_t> unused = mapping().unused_columns;
    unused.insert(unused.end(), dropped.begin(), dropped.end());
    if (unused.size() > kMaxUnusedColumns) return std::nullopt;
    const auto build = [&](std::vector<std::uint32_t> positions) {
      return BuildPackedMapping(
          request.altered, {std::move(positions), unused, definition().indexes.front().schema});
    };
    CB_ASSIGN(auto planned, PlanKeepingRows(mapping(), request, build));
    if (!planned) return std::nullopt;
    format::Schema& rows = planned->indexes.front().schema;
    for (const std::uint32_t position : dropped) {
      format::Column& column = rows.columns[position];
      column.dropped = true;
      column.absent_integer = 0;
      column.absent_bytes.clear();
    }
    if (request.rebuilds && rows.HasDroppedColumns()) return std::nullopt;
    return planned;
  }
  Status CheckInstantAlter(const AlterRequest& /*request*/) const override { return {}; }
  Status PrepareInstantAlter(const TableLocation& /*table*/, const db::TableDefinition& /*planned*/,
                             const Progress& /*progress*/) const override {
    return {};
  }
  Result<CopyCheck> CheckCopyLosesNothing(const TableLocation& /*table*/,
                                          const Progress& /*progress*/) const override {
    return CopyCheck([](const Progress& /*progress*/) { return Status(); });
  }
  Status Compact(const TableLocation& table, const Progress& progress) const override {
    return table.database->compactor().CompactAll(
        table.ref, [&] { return !progress(db::Compactor::kEntriesPerPoll); });
  }
  std::uint64_t lifetime_s() const override { return 0; }
};

std::shared_ptr<const Layout> MakePackedLayout(RowMapping mapping) {
  const Layout::Capabilities capabilities{.immutable_blocks = true,
                                          .hidden_key = mapping.spec->primary_key() == kNoKey};
  return std::make_shared<const PackedLayout>(std::move(mapping), capabilities);
}

}  // namespace

Result<std::shared_ptr<const Layout>> NewPackedLayout(std::shared_ptr<const TableSpec> spec) {
  CB_TRY(RefuseCellOptions(*spec));
  CB_ASSIGN(RowMapping mapping, BuildPackedMapping(std::move(spec), {}));
  return MakePackedLayout(std::move(mapping));
}

Result<std::shared_ptr<const Layout>> OpenPackedLayout(std::shared_ptr<const TableSpec> spec,
                                                       const StoredLayout& layout,
                                                       const db::TableDefinition& stored) {
  CB_ASSIGN(RowMapping mapping,
            BuildPackedMapping(
                std::move(spec),
                {layout.positions, layout.unused_columns, stored.indexes.front().schema}, &stored));
  CB_TRY(AdoptStoredDefinition(mapping, stored));
  return MakePackedLayout(std::move(mapping));
}

Result<std::shared_ptr<const Layout>> LayoutSharingRuns(std::shared_ptr<const TableSpec> spec,
                                                        const Layout& source) {
  const RowMapping& before = source.mapping();
  AlterRequest request{.altered = spec, .may_keep_rows = true, .may_change_uniqueness = true};
  const std::vector<Column>& offered = source.spec().schema.columns;
  for (const Column& column : spec->schema.columns) {
    const auto same = std::ranges::find(offered, column.name, &Column::name);
    if (same == offered.end() ? !column.is_virtual : same->is_virtual != column.is_virtual)
      return nullptr;
    request.old_fields.push_back(same == offered.end() ? kNoColumn : same - offered.begin());
  }
  std::vector<std::uint32_t> unused = before.unused_columns;
  for (std::uint32_t field = 0; field < offered.size(); ++field) {
    if (offered[field].is_virtual || std::ranges::count(request.old_fields, field) > 0) continue;
    // A visible column is the user's data, which must not linger where nobody can see it.
    if (!offered[field].hidden) return nullptr;
    unused.push_back(before.indexes.front().column_of_field[field]);
  }
  const db::IndexDefinition& primary = before.definition.indexes.front();
  const auto build = [&](std::vector<std::uint32_t> positions) {
    return BuildPackedMapping(spec, {std::move(positions), unused, primary.schema});
  };
  CB_ASSIGN(const auto planned, PlanKeepingRows(before, request, build));
  if (!planned || planned->indexes.front() != primary) return nullptr;
  CB_ASSIGN(const auto stored, format::DecodeRecord<StoredLayout>(planned->layout));
  return OpenPackedLayout(std::move(spec), stored, *planned).value_or(nullptr);
}

}  // namespace coldbase::table

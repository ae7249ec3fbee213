#include "table/packed/packed_layout.h"

#include <fmt/core.h>

#include "db/index/statistics.h"

namespace coldbase::table {
namespace {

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

Result<RowMapping> BuildPackedMapping(std::shared_ptr<const TableSpec> spec,
                                      std::vector<std::uint32_t> positions,
                                      const db::TableDefinition* stored = nullptr) {
  RowMappingBuilder builder(std::move(spec), std::move(positions),
                            RowMappingBuilder::Values::kTyped);
  CB_TRY(builder.StartPrimaryIndex());
  CB_TRY(builder.AddPrimaryKey());
  return builder.Finish(stored);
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
    return PlanKeepingRows(mapping(), request, [&](std::vector<std::uint32_t> positions) {
      return BuildPackedMapping(request.altered, std::move(positions));
    });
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
                                                       std::vector<std::uint32_t> positions,
                                                       const db::TableDefinition& stored) {
  CB_ASSIGN(RowMapping mapping, BuildPackedMapping(std::move(spec), std::move(positions), &stored));
  CB_TRY(AdoptStoredDefinition(mapping, stored));
  return MakePackedLayout(std::move(mapping));
}

}  // namespace coldbase::table

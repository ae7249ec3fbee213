#include "table/cells/cell_store.h"

#include "cells/changes.h"
#include "cells/tables.h"
#include "cells/writer.h"
#include "hbase/client.h"
#include "table/cells/cell_cursor.h"
#include "table/cells/double_mapping.h"
#include "table/cells/future_cells.h"
#include "table/cells/stored_design.h"

namespace coldbase::table {
namespace {

class CellWriter final : public db::BaseWriter {
 public:
  CellWriter(const cells::Link& link, std::shared_ptr<const db::TableDefinition> definition,
             std::shared_ptr<const cells::Design> design)
      : definition_(std::move(definition)), design_(std::move(design)), writer_(link, *design_) {}

  Status BeginCommit(std::uint64_t timestamp, std::uint64_t bytes) override {
    return writer_.Begin(static_cast<std::int64_t>(timestamp), bytes);
  }
  Status Write(std::uint32_t index, std::string_view key, format::Row entry,
               bool tombstone) override {
    if (index == 0) return writer_.WriteRow(key, entry, tombstone);
    const db::IndexDefinition& secondary = definition_->indexes[index];
    return writer_.WriteEntry(secondary.id, secondary.schema, key, entry, tombstone);
  }
  Status Flush() override { return writer_.Flush(); }

 private:
  const std::shared_ptr<const db::TableDefinition> definition_;
  const std::shared_ptr<const cells::Design> design_;
  cells::Writer writer_;
};

class CellTable final : public db::BaseTable {
 public:
  CellTable(const cells::Link& link, std::shared_ptr<const db::TableDefinition> definition,
            cells::Design design)
      : link_(link),
        definition_(std::move(definition)),
        design_(std::make_shared<const cells::Design>(std::move(design))) {}

  Status Create(const std::string& owner) const override {
    return cells::CreateTables(link_, *design_, definition_->indexes.size() > 1, owner);
  }
  bool IsMissing() const override {
    return link_.client.admin()
        .DescribeTable(design_->table(), link_.new_deadline())
        .Is(ErrorCode::kMissing);
  }

  std::unique_ptr<db::BaseCursor> NewCursor(std::uint32_t index) const override {
    const db::IndexDefinition& walked = definition_->indexes[index];
    return std::make_unique<CellCursor>(
        link_, design_, std::shared_ptr<const format::Schema>(definition_, &walked.schema),
        index == 0 ? std::nullopt : std::optional(walked.id));
  }
  std::unique_ptr<db::BaseWriter> NewWriter() const override {
    return std::make_unique<CellWriter>(link_, definition_, design_);
  }
  // Where each cell is an SQL row, a seek fetches a whole HBase row, which may be very wide.
  bool seeks_cheaply() const override { return !design_->row_per_cell(); }

  std::uint32_t changes_column() const override { return design_->Find(cells::Role::kChanges); }
  Status AddChanges(std::string& changes, format::Row before, format::Row after,
                    bool all_columns) const override {
    return cells::AddChanges(changes, *design_, before, after, all_columns);
  }

 private:
  const cells::Link& link_;
  const std::shared_ptr<const db::TableDefinition> definition_;
  const std::shared_ptr<const cells::Design> design_;
};

class CellStore final : public db::BaseStore {
 public:
  explicit CellStore(cells::Link link) : link_(std::move(link)) {}

  Result<std::shared_ptr<const db::BaseTable>> Open(
      std::shared_ptr<const db::TableDefinition> definition) override {
    CB_ASSIGN(cells::Design design, DecodeDesign(definition->base.value()));
    return std::make_shared<const CellTable>(link_, std::move(definition), std::move(design));
  }

  Status Delete(const hbase::TableName& name, const std::string& owner) override {
    return cells::DeleteTables(link_, name, owner);
  }

  Status PrepareCommit(db::Journal& journal, db::BlockReader& reader,
                       std::span<const db::BaseChanges> changes) override {
    std::vector<CellChanges> tables;
    for (const auto& [table, layers] : changes) {
      CB_ASSIGN(cells::Design design, DecodeDesign(*table->base()));
      tables.push_back({*table, std::move(design), layers});
    }
    CB_TRY(RefuseDoublyMappedChanges(reader, tables));
    for (const CellChanges& table : tables) {
      CB_TRY(OvertakeFutureCells(link_, journal, reader, table));
    }
    return {};
  }

 private:
  const cells::Link link_;
};

}  // namespace

std::optional<cells::Link> LinkTo(const store::Store& store, const db::Settings& settings) {
  if (store.cluster() == nullptr) return std::nullopt;
  return cells::Link{*store.cluster(), [&settings] { return settings.NewDeadline(); },
                     settings.pool};
}

Result<cells::Link> LinkTo(const db::Database& database) {
  if (auto link = LinkTo(database.store(), database.settings())) return std::move(*link);
  return Fail(
      ErrorCode::kUnsupported,
      "LAYOUT=CELLS is not supported on the embedded store; set hbase_uri, or use LAYOUT=PACKED");
}

std::unique_ptr<db::BaseStore> NewCellStore(cells::Link link) {
  return std::make_unique<CellStore>(std::move(link));
}

}  // namespace coldbase::table

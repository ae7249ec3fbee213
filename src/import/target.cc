#include "import/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text_file.h"
#include "cells/row_key.h"
#include "cells/splits.h"
#include "cells/tables.h"

namespace coldbase::imports {
namespace {

Result<cells::Design> DesignOfTarget(const Job& job) {
  const cells::Options& options = job.table_options;
  CB_ASSIGN(cells::Design design, cells::ReadOptions(options));
  design.space = job.hbase_table.space;
  design.name = job.hbase_table.name;
  const auto as_it_is = [](const std::string& text) -> Result<std::string> { return text; };
  if (options.contains("SPLITS")) {
    CB_ASSIGN(design.splits, cells::ReadSplits(options.at("SPLITS"), ',', as_it_is));
  } else if (options.contains("SPLITS_FILE")) {
    CB_ASSIGN(const std::string lines, ReadTextFile(options.at("SPLITS_FILE")));
    CB_ASSIGN(design.splits, cells::ReadSplits(lines, '\n', as_it_is));
  }
  return design;
}

Failure Differs(const hbase::Mutation& put, std::string_view qualifier, const hbase::Cell* sent,
                const hbase::Cell* found) {
  const auto shown = [](const hbase::Cell* cell) {
    return cell == nullptr ? "none" : cells::Quoted(cell->value);
  };
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format("--validate: row {} has {} for `{}` in HBase, and {} in the source; {}",
                  cells::Quoted(put.row), shown(found), qualifier, shown(sent),
                  sent == nullptr
                      ? "--hbase-null-incremental-mode delete removes cells that have become NULL"
                      : "look for another writer, a TTL, or a timestamp in the future, and keep "
                        "the source"));
}

Status CompareRow(const hbase::Mutation& put, const std::vector<hbase::Cell>& found) {
  std::vector<bool> expected(found.size());
  for (const hbase::Cell& sent : put.cells) {
    if (sent.kind != hbase::Cell::Kind::kPut) continue;
    const auto cell = std::ranges::lower_bound(found, sent.qualifier, {}, &hbase::Cell::qualifier);
    if (cell == found.end() || cell->qualifier != sent.qualifier)
      return Differs(put, sent.qualifier, &sent, nullptr);
    if (cell->value != sent.value) return Differs(put, sent.qualifier, &sent, &*cell);
    expected[cell - found.begin()] = true;
  }
  for (std::size_t cell = 0; cell < found.size(); ++cell) {
    if (!expected[cell] && found[cell].qualifier != cells::kMarkerQualifier)
      return Differs(put, found[cell].qualifier, nullptr, &found[cell]);
  }
  return {};
}

}  // namespace

Status PrepareTarget(const cells::Link& link, const Job& job, const Listener& listener) {
  CB_ASSIGN(const cells::Design design, DesignOfTarget(job));
  hbase::Admin admin = link.client.admin();
  hbase::Attributes settings;
  for (const cells::Setting& setting : design.settings) settings[setting.name] = setting.value;
  const std::string name = job.hbase_table.ToString();

  Result<hbase::TableSchema> schema = admin.DescribeTable(job.hbase_table, link.new_deadline());
  if (schema.Is(ErrorCode::kMissing)) {
    if (!job.create)
      return cells::Invalid(fmt::format("HBase has no table {}; add --hbase-create-table", name));
    Status created = cells::CheckCreatable(link, design, false);
    if (created)
      created = admin.CreateTable({job.hbase_table, {}, {{job.family, settings}}}, design.splits,
                                  link.new_deadline());
    // An earlier run that was killed may have just created the table.
    if (!created.Is(ErrorCode::kAlreadyExists)) return created;
    schema = admin.DescribeTable(job.hbase_table, link.new_deadline());
  }
  if (!schema) return Fail(schema.error());
  CB_TRY(cells::CheckMappable(link, design));
  if (!design.splits.empty())
    listener.note(fmt::format("HBase table {} exists, and keeps its regions", name));
  if (schema->families.contains(job.family)) {
    if (job.table_options.contains("COMPRESSION"))
      listener.note(fmt::format("family {} exists, and keeps its compression", job.family));
    return {};
  }
  if (!job.create)
    return cells::Invalid(
        fmt::format("HBase table {} has no family {}; add --hbase-create-table", name, job.family));
  return admin.AddFamily(job.hbase_table, job.family, settings, link.new_deadline());
}

Status Validate(const cells::Link& link, const Job& job, const Source& source, const RowPlan& plan,
                std::span<const hbase::Mutation> puts) {
  std::vector<std::string_view> keys;
  keys.reserve(puts.size());
  for (const hbase::Mutation& put : puts) keys.push_back(put.row);
  hbase::Selection selection{{job.family, {std::string(cells::kMarkerQualifier)}}};
  for (const std::size_t index : plan.cells)
    selection.front().qualifiers.push_back(source.columns()[index].label);
  CB_ASSIGN(const std::vector<hbase::Row> rows,
            link.client.Get(job.hbase_table, keys, selection, link.new_deadline()));

  for (std::size_t i = 0; i < puts.size(); ++i) CB_TRY(CompareRow(puts[i], rows[i].cells));
  return {};
}

}  // namespace coldbase::imports

#include "admin/show.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "admin/inventory.h"
#include "table/row_text.h"

namespace coldbase::admin {
namespace {

Result<std::vector<const db::Table*>> FindPartitions(const db::Catalog& catalog,
                                                     const std::string& name) {
  for (const SqlTable& table : TakeInventory(catalog).tables) {
    if (Shown(table.stored_name) != name) continue;
    if (table.kind != "LINK") return PartsOf(catalog, table.stored_name);
    return Fail(ErrorCode::kUnsupported,
                fmt::format("{} is a link; name the namespace and table that it shows", name));
  }
  return Fail(
      ErrorCode::kNoSuchTable,
      fmt::format("the store has no table {}; `coldbase store list` shows its tables", name));
}

}  // namespace

Result<TableSample> ShowTable(const Address& address, const ShowRequest& request) {
  CB_ASSIGN(const auto access, Access::Open(address, Use::kRead));
  const db::Snapshot catalog = access->database().Current();
  CB_ASSIGN(const auto partitions, FindPartitions(*catalog, request.table));
  CB_ASSIGN(const table::LogicalSchema schema,
            table::LogicalSchemaOf(*partitions.front()->definition));
  TableSample sample;
  std::ranges::remove_copy_if(schema.columns, std::back_inserter(sample.columns),
                              &table::Column::is_virtual);
  for (const db::Table* partition : partitions) {
    if (sample.rows.size() == request.limit) break;
    CB_TRY(table::ReadRowsAsText(access->database(), *partition, [&](table::TextRow row) {
      sample.rows.emplace_back(row.begin(), row.end());
      return sample.rows.size() < request.limit;
    }));
  }
  return sample;
}

}  // namespace coldbase::admin

#include "admin/show.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <string_view>

#include "admin/inventory.h"
#include "table/row_text.h"

namespace coldbase::admin {
namespace {

Result<std::vector<const db::Table*>> FindPartitions(const db::Catalog& catalog,
                                                     const std::string& name) {
  for (const SqlTable& table : TakeInventory(catalog).tables) {
    if (Shown(table.stored_name) != name || table.kind == "TIERED") continue;
    if (table.kind != "LINK") return PartsOf(catalog, table.stored_name);
    return Fail(ErrorCode::kUnsupported,
                fmt::format("{} is a link; name the namespace and table that it shows", name));
  }
  // A table that was dropped or untiered may have left a cold part under the same name.
  const db::Table* newest = nullptr;
  for (const ColdPart& part : ColdPartsIn(catalog)) {
    if (Shown(part.name()) == name) newest = &part.likely_current();
  }
  if (newest != nullptr) return std::vector{newest};
  return Fail(
      ErrorCode::kNoSuchTable,
      fmt::format("the store has no table {}; `coldbase store list` shows its tables", name));
}

// The schema has the name of the server's type handler, which is the same for TEXT and BLOB, and
// for CHAR and BINARY. Only the character set tells them apart. A JSON column's has the suffix
// "/json".
std::string SqlTypeName(const table::Column& column) {
  if (column.type_name == "tiny unsigned") return "tinyint unsigned";
  std::string name = column.type_name.substr(0, column.type_name.find('/'));
  if (column.charset == "binary")
    return name == "char" ? "binary" : name == "varchar" ? "varbinary" : name;
  constexpr std::string_view kBlob = "blob";
  if (name.ends_with(kBlob)) name.replace(name.size() - kBlob.size(), kBlob.size(), "text");
  return name;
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
  for (table::Column& column : sample.columns) column.type_name = SqlTypeName(column);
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

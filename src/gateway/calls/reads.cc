#include "gateway/calls/reads.h"

#include <algorithm>

#include "gateway/calls/arguments.h"

namespace coldbase::gateway {

std::vector<thrift::TCell> Reads::Cells(const std::string& table, const std::string& row,
                                        const std::string& column, std::int64_t before,
                                        std::int32_t versions) {
  const hbase::TableName name = CheckedTableName(table);
  const std::string_view key = CheckedRowKey(row);
  const hbase::Versions wanted{.count = static_cast<std::uint32_t>(versions),
                               .to = CheckedTime(before)};
  if (versions < 1) Throw(Raise::kIoError, "ask for at least one version");
  OrRaise(guard_.CheckRead(name));
  return ToCells(OrRaise(gets_.Get({name, SelectionOf({&column, 1}), wanted}, key,
                                   Deadline::After(options_.timeout))));
}

std::vector<thrift::TRowResult> Reads::Rows(const std::string& table,
                                            std::span<const std::string> rows,
                                            std::span<const std::string> columns,
                                            std::int64_t before) {
  const hbase::TableName name = CheckedTableName(table);
  const hbase::Selection selection = SelectionOf(columns);
  const hbase::Versions versions{.to = CheckedTime(before)};
  std::vector<std::string_view> keys;
  for (const std::string& row : rows) keys.push_back(CheckedRowKey(row));
  if (!keys.empty()) OrRaise(guard_.CheckRead(name));

  std::vector<thrift::TRowResult> results;
  const Deadline deadline = Deadline::After(options_.timeout);
  const auto add = [&](const hbase::Row& row) {
    if (!row.cells.empty()) results.push_back(ToRowResult(row.key, row.cells));
  };
  if (keys.size() == 1) {
    add(OrRaise(gets_.Get({name, selection, versions}, keys.front(), deadline)));
  } else {
    std::ranges::for_each(OrRaise(client_.Get(name, keys, selection, deadline, versions)), add);
  }
  return results;
}

}  // namespace coldbase::gateway

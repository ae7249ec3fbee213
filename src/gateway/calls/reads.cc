#include "gateway/calls/reads.h"

#include <fmt/core.h>

#include <algorithm>

#include "gateway/calls/arguments.h"

namespace coldbase::gateway {
namespace {

constexpr std::size_t kMostReplyBytes = std::size_t{128} << 20;
// The reply's size is checked after each round. Rounds grow while the rows are small.
constexpr std::size_t kFirstRoundRows = 100;
constexpr std::size_t kRoundBytes = std::size_t{16} << 20;

}  // namespace

std::vector<thrift::TCell> Reads::Cells(const std::string& table, const std::string& row,
                                        const std::string& column, std::int64_t before,
                                        std::int32_t versions) {
  const hbase::TableName name = TableNamed(table);
  const std::string_view key = RowNamed(row);
  const hbase::Versions wanted{.count = static_cast<std::uint32_t>(versions),
                               .to = CheckedTime(before)};
  if (versions < 1) Throw(Raise::kIoError, "ask for at least one version");
  return ToCells(OrRaise(client_.Get(name, {&key, 1}, SelectionOf({&column, 1}),
                                     Deadline::After(options_.timeout), wanted))
                     .front());
}

std::vector<thrift::TRowResult> Reads::Rows(const std::string& table,
                                            std::span<const std::string> rows,
                                            std::span<const std::string> columns,
                                            std::int64_t before) {
  const hbase::TableName name = TableNamed(table);
  const hbase::Selection selection = SelectionOf(columns);
  const hbase::Versions versions{.to = CheckedTime(before)};
  std::vector<std::string_view> keys;
  for (const std::string& row : rows) keys.push_back(RowNamed(row));

  std::vector<thrift::TRowResult> results;
  std::size_t bytes = 0;
  for (std::size_t done = 0; done < keys.size();) {
    const std::size_t affordable = std::min(4 * done, kRoundBytes * done / (bytes + 1) + 1);
    const auto round = std::span(keys).subspan(
        done, std::min(keys.size() - done, done == 0 ? kFirstRoundRows : affordable));
    const Deadline deadline = Deadline::After(options_.timeout);
    for (const hbase::Row& row : OrRaise(client_.Get(name, round, selection, deadline, versions))) {
      bytes += ReplyBytes(row.key, row.cells);
      if (bytes > kMostReplyBytes) {
        Throw(Raise::kIoError,
              fmt::format("the rows have more than {} bytes; ask for fewer", kMostReplyBytes));
      }
      if (!row.cells.empty()) results.push_back(ToRowResult(row.key, row.cells));
    }
    done += round.size();
  }
  return results;
}

}  // namespace coldbase::gateway

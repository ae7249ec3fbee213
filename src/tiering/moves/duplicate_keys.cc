#include "tiering/moves/duplicate_keys.h"

#include <fmt/core.h>

#include "sql_client/values.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kKeysPerLookup = 1000;

}  // namespace

Result<std::optional<sql::Record>> FindDuplicateKey(const sql::Order& key, sql::Connection& server,
                                                    const std::string& source,
                                                    sql::Connection& other_server,
                                                    const sql::TableName& other) {
  const std::string select = fmt::format("SELECT {} FROM ", sql::SelectList(key.columns()));
  std::vector<sql::Record> keys;
  std::optional<sql::Record> shared;
  const auto look_up = [&]() -> Status {
    if (keys.empty()) return {};
    CB_ASSIGN(const auto found, other_server.Query(fmt::format("{}{} WHERE {} LIMIT 1", select,
                                                               other.Quoted(), key.OneOf(keys))));
    keys.clear();
    if (found.empty()) return {};
    shared = found.front();
    // This error only ends the scan. It is not returned to the caller.
    return Fail(ErrorCode::kDuplicateKey, "");
  };
  Status read = server.ForEach(select + source, [&](sql::Row row) {
    keys.emplace_back(row);
    return keys.size() < kKeysPerLookup ? Status() : look_up();
  });
  if (read) read = look_up();
  if (!read && !shared) return Fail(read.error());
  return shared;
}

}  // namespace coldbase::tiering

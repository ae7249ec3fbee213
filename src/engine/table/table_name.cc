#include "engine/table/table_name.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/local/local_state.h"

namespace coldbase::engine {

TableName::TableName(std::string_view path, db::ServerId server) {
  // The server encodes both '/' and '#' where they are part of a user's name.
  const std::size_t table_start = path.rfind('/') + 1;
  const std::string_view table = path.substr(table_start);
  const std::size_t start = table_start < 2 ? 0 : path.rfind('/', table_start - 2) + 1;
  stored = path.substr(start);
  work_table = table.starts_with("#sql");
  const std::size_t table_end = std::min(stored.find(db::kPartitionMark), stored.size());
  partition = table_end < stored.size();
  if (work_table) stored.insert(table_end, fmt::format("#{:016x}", server));
}

}  // namespace coldbase::engine

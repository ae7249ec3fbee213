#include "engine/table/table_name.h"

#include <fmt/core.h>

namespace coldbase::engine {

TableName::TableName(std::string_view path, db::ServerId server) {
  // The server encodes both '/' and '#' where they are part of a user's name.
  const std::size_t table_start = path.rfind('/') + 1;
  const std::string_view table = path.substr(table_start);
  const std::size_t start = table_start < 2 ? 0 : path.rfind('/', table_start - 2) + 1;
  stored = path.substr(start);
  work_table = table.starts_with("#sql");
  partition = table.find("#P#") != std::string_view::npos;
  if (work_table) stored += fmt::format("#{:016x}", server);
}

}  // namespace coldbase::engine

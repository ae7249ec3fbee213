#include "mariadb/table/table_name.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "mariadb/server.h"

namespace coldbase::mariadb {

TableName::TableName(std::string_view path, db::ServerId server) {
  constexpr std::string_view kPartitionMark = "#P#";
  // The server escapes '/' and '#' in a user's names, so in a path they are always its own marks.
  const std::size_t table_start = path.rfind('/') + 1;
  const std::size_t start = table_start < 2 ? 0 : path.rfind('/', table_start - 2) + 1;
  const std::size_t table_end = std::min(path.find(kPartitionMark, table_start), path.size());
  table = path.substr(start, table_end - start);
  if (table_end < path.size()) partition = path.substr(table_end + kPartitionMark.size());
  work_table = path.substr(table_start).starts_with("#sql");
  if (work_table) table += fmt::format("#{:016x}", server);
}

std::string LowerName(std::string_view name) {
  std::string lower(name.size() * files_charset_info->casedn_multiply(), '\0');
  lower.resize(files_charset_info->casedn(name.data(), name.size(), lower.data(), lower.size()));
  return lower;
}

std::string StoredName(std::string_view database, std::string_view table) {
  const auto encoded = [](std::string name) {
    if (lower_case_table_names == 1) name = LowerName(name);
    std::array<char, FN_REFLEN> file{};
    return std::string(file.data(), tablename_to_filename(name.c_str(), file.data(), file.size()));
  };
  return encoded(std::string(database)) + '/' + encoded(std::string(table));
}

std::string PathOf(const std::string& stored) { return mysql_real_data_home + stored; }

std::string Decoded(std::string_view part) {
  std::array<char, FN_REFLEN> name{};
  return {name.data(),
          filename_to_tablename(std::string(part).c_str(), name.data(), name.size(), true)};
}

}  // namespace coldbase::mariadb

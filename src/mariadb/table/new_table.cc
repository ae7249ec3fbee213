#include "mariadb/table/new_table.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/text_file.h"
#include "mariadb/table/describe_table.h"
#include "mariadb/table/refusals.h"
#include "mariadb/table/table_host.h"
#include "table/open_layout.h"

namespace coldbase::mariadb {
namespace {

// Reads a file that the user has named, under the same rules as LOAD DATA.
Result<std::string> ReadUsersFile(const std::string& given) {
  std::string path = std::filesystem::path(mysql_real_data_home) / given;
  if (!is_secure_file_path(path.data())) {
    return Fail(ErrorCode::kRefused,
                fmt::format("secure_file_priv does not let the server read {}; move it to {}",
                            given, opt_secure_file_priv));
  }
  // Reading a named pipe or a device could block the statement forever, so those are refused.
  std::error_code missing;
  if (std::filesystem::is_other(path, missing)) {
    return Fail(ErrorCode::kInvalidArgument,
                fmt::format("cannot read {}: it is not a plain file", given));
  }
  return ReadTextFile(path);
}

}  // namespace

Result<std::shared_ptr<const table::Layout>> LayoutOfNewTable(const TABLE& table) {
  CB_ASSIGN(auto spec, DescribeTable(table));
  return table::NewLayout(std::move(spec));
}

Result<table::CreatePlan> PlanNewTable(THD* thd, db::Database& database, const TABLE& table,
                                       const table::Layout& layout, table::CreateRequest request) {
  request.check_file_privilege = [thd](const char* option) {
    return NeedFilePrivilege(thd, option);
  };
  request.read_file = ReadUsersFile;
  TableHost host(table);
  return layout.PlanCreate(database, host, request);
}

}  // namespace coldbase::mariadb

#include "mariadb/plugin/cluster_view.h"

#include <array>

#include "base/guard.h"
#include "mariadb/cluster_check.h"
#include "mariadb/errors.h"
#include "mariadb/plugin/the_engine.h"

namespace coldbase::mariadb {
namespace {

constexpr uint kMessageCharacters = 1024;

int FillClusterView(THD* thd, TABLE_LIST* view, Item* /*condition*/) {
  if (!TheEngine().database) return 0;
  const Result<ClusterCheck> check = CatchExceptions([] { return CheckCluster(TheEngine()); });
  if (!check) {
    Raise(check.error(), "");
    return 1;
  }
  Field** field = view->table->field;
  const std::string_view allowed = check->moves_allowed ? "YES" : "NO";
  for (const std::string_view text : {check->verdict, allowed, std::string_view(check->message)}) {
    (*field++)->store(text.data(), text.size(), system_charset_info);
  }
  return schema_table_store_record(thd, view->table) ? 1 : 0;
}

}  // namespace

int InitializeClusterView(void* schema_table) {
  static auto columns = std::to_array<ST_FIELD_INFO>({
      Show::Column("VERDICT", Show::Varchar(8), NOT_NULL),
      Show::Column("MOVES_ALLOWED", Show::Varchar(3), NOT_NULL),
      Show::Column("MESSAGE", Show::Varchar(kMessageCharacters), NOT_NULL),
      Show::CEnd(),
  });
  auto& table = *static_cast<ST_SCHEMA_TABLE*>(schema_table);
  table.fields_info = columns.data();
  table.fill_table = FillClusterView;
  return 0;
}

}  // namespace coldbase::mariadb

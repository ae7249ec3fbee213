#include "mariadb/plugin/table_views.h"

#include <map>

#include "cells/tables.h"
#include "db/index/statistics.h"
#include "hbase/names.h"
#include "mariadb/errors.h"
#include "mariadb/plugin/the_engine.h"
#include "mariadb/session.h"
#include "mariadb/table/table_name.h"
#include "table/cells/cell_store.h"

namespace coldbase::mariadb {
namespace {

using Show::Column;

// How many columns name the table, in each view.
constexpr std::size_t kNameColumns = 4;
constexpr uint kKeyCharacters = 4096;

// Takes the next part of a stored name off `rest`, in the user's spelling.
void StoreNamePart(Field& field, std::string_view& rest, std::string_view separator) {
  const std::size_t end = std::min(rest.find(separator), rest.size());
  const std::string name = Decoded(rest.substr(0, end));
  field.store(name.data(), name.size(), system_charset_info);
  field.set_notnull();
  rest.remove_prefix(std::min(end + separator.size(), rest.size()));
}

void StartRecord(TABLE& view, const db::Table& table) {
  restore_record(&view, s->default_values);
  std::string_view name = table.name;
  StoreNamePart(*view.field[0], name, "/");
  StoreNamePart(*view.field[1], name, "/");
  std::string_view partition = table.partition;
  if (!partition.empty()) StoreNamePart(*view.field[2], partition, kSubpartitionMark);
  if (!partition.empty()) StoreNamePart(*view.field[3], partition, "/");
}

Status EndRecord(TABLE& view) {
  return schema_table_store_record(view.in_use, &view)
             ? Fail(ErrorCode::kInterrupted, "the result could not be stored")
             : Status();
}

int FillFromCatalog(THD* thd, const std::function<Status(const db::Catalog&)>& add) {
  if (check_global_access(thd, PROCESS_ACL)) return 1;
  if (!TheEngine().database) return 0;
  const Status status = CatchExceptions([&]() -> Status {
    CB_ASSIGN(const db::Snapshot state,
              Session::Of(TheEngine(), thd).Try([] { return TheDatabase().Sync(); }));
    return add(*state);
  });
  if (!status) Raise(status.error(), "");
  return status ? 0 : 1;
}

int FillForEachTable(THD* thd, const std::function<Status(const db::Table&)>& add) {
  return FillFromCatalog(thd, [&](const db::Catalog& catalog) {
    Status added;
    catalog.tables.ForEach([&](db::TableId /*id*/, const auto& table) {
      if (added && !table->dropped && table->tier == 0) added = add(*table);
    });
    return added;
  });
}

Status AddDropped(TABLE& view, const db::Drop& drop, const db::Table& table) {
  const std::uint64_t keep_ms = drop.server == TheDatabase().server()
                                    ? TheDatabase().settings().drop_retention_ms.load()
                                    : drop.keep_ms;
  std::uint64_t bytes = 0;
  for (const db::Layers& layers : table.indexes) bytes += db::StoredBytes(layers);
  StartRecord(view, table);
  Field** field = view.field + kNameColumns;
  for (const std::uint64_t number : {drop.id, table.rows, bytes})
    (*field++)->store(static_cast<longlong>(number), true);
  for (const std::uint64_t time_ms : {drop.dropped_ms, drop.dropped_ms + keep_ms}) {
    MYSQL_TIME time{};
    thd_gmt_sec_to_TIME(view.in_use, &time, static_cast<my_time_t>(time_ms / 1000));
    (*field++)->store_time(&time);
  }
  return EndRecord(view);
}

Status AddSizes(TABLE& view, const db::Table& table) {
  std::uint64_t runs = 0;
  std::uint64_t all_bytes = 0;
  std::uint64_t memory_bytes = 0;
  for (const db::Layers& layers : table.indexes) {
    all_bytes += db::StoredBytes(layers);
    for (const db::Layer& layer : layers) {
      runs += layer.run ? 1 : 0;
      memory_bytes += layer.memory_bytes;
    }
  }
  const std::uint64_t data_bytes = db::StoredBytes(table.indexes.front());
  StartRecord(view, table);
  Field** field = view.field + kNameColumns;
  for (const std::uint64_t number :
       {table.rows, runs, data_bytes, all_bytes - data_bytes, memory_bytes}) {
    (*field++)->store(static_cast<longlong>(number), true);
  }
  return EndRecord(view);
}

using RegionsByTable = std::map<hbase::TableName, std::vector<hbase::Region>>;

// Returns no regions for an HBase table that is disabled or gone, so that the view still lists the
// other tables.
Result<std::vector<hbase::Region>> ListRegionsIfOnline(const cells::Link& link,
                                                       const hbase::TableName& name) {
  hbase::Admin admin = link.client.admin();
  Result<std::vector<hbase::Region>> regions = admin.ListRegions(name, link.new_deadline());
  if (regions.Is(ErrorCode::kMissing)) return std::vector<hbase::Region>();
  if (regions.Is(ErrorCode::kRefused)) {
    // A denied access has the same error code as a disabled table, so ask for the table's state.
    const Result<bool> enabled = admin.IsEnabled(name, link.new_deadline());
    if (enabled ? !*enabled : enabled.Is(ErrorCode::kMissing)) return std::vector<hbase::Region>();
  }
  return regions;
}

Status AddRegions(TABLE& view, const db::Table& table, RegionsByTable& known) {
  const std::optional<cells::Link> link =
      table::LinkTo(TheDatabase().store(), TheDatabase().settings());
  if (!link) return {};
  const std::vector<hbase::TableName> names =
      table.built ? cells::TablesOf({.space = table.base()->space, .name = table.base()->name},
                                    table.indexes.size() > 1)
                  : std::vector<hbase::TableName>{{link->space, "blocks"}};
  for (const hbase::TableName& name : names) {
    const auto [regions, first_use] = known.try_emplace(name);
    if (first_use) {
      CB_ASSIGN(regions->second, ListRegionsIfOnline(*link, name));
    }
    const std::string content = !table.built ? "blocks" : name == names.front() ? "rows" : "index";
    for (const hbase::Region& region : regions->second) {
      StartRecord(view, table);
      Field** field = view.field + kNameColumns;
      for (const std::string& text :
           {name.ToString(), content, hbase::EscapeBytes(region.name),
            hbase::EscapeBytes(region.start_key), hbase::EscapeBytes(region.end_key),
            region.server.ToString()}) {
        (*field++)->store(text.data(), text.size(), system_charset_info);
      }
      CB_TRY(EndRecord(view));
    }
  }
  return {};
}

std::vector<ST_FIELD_INFO> WithNameColumns(std::initializer_list<ST_FIELD_INFO> others) {
  std::vector<ST_FIELD_INFO> columns{
      Column("TABLE_SCHEMA", Show::Name(), NOT_NULL),
      Column("TABLE_NAME", Show::Varchar(FN_REFLEN), NOT_NULL),
      Column("PARTITION_NAME", Show::Name(), NULLABLE),
      Column("SUBPARTITION_NAME", Show::Name(), NULLABLE),
  };
  for (const ST_FIELD_INFO& column : others) columns.push_back(column);
  columns.push_back(Show::CEnd());
  return columns;
}

}  // namespace

int InitializeTablesView(void* schema_table) {
  static auto columns = WithNameColumns({
      Column("TABLE_ROWS", Show::ULonglong(), NOT_NULL),
      Column("RUNS", Show::ULonglong(), NOT_NULL),
      Column("DATA_BYTES", Show::ULonglong(), NOT_NULL),
      Column("INDEX_BYTES", Show::ULonglong(), NOT_NULL),
      Column("MEMORY_BYTES", Show::ULonglong(), NOT_NULL),
  });
  auto& table = *static_cast<ST_SCHEMA_TABLE*>(schema_table);
  table.fields_info = columns.data();
  table.fill_table = [](THD* thd, TABLE_LIST* view, Item* /*condition*/) {
    return FillForEachTable(
        thd, [&](const db::Table& stored) { return AddSizes(*view->table, stored); });
  };
  return 0;
}

int InitializeDroppedView(void* schema_table) {
  static auto columns = WithNameColumns({
      Column("DROP_ID", Show::ULonglong(), NOT_NULL),
      Column("TABLE_ROWS", Show::ULonglong(), NOT_NULL),
      Column("STORED_BYTES", Show::ULonglong(), NOT_NULL),
      Column("DROPPED_AT", Show::Datetime(0), NOT_NULL),
      Column("KEPT_UNTIL", Show::Datetime(0), NOT_NULL),
  });
  auto& table = *static_cast<ST_SCHEMA_TABLE*>(schema_table);
  table.fields_info = columns.data();
  table.fill_table = [](THD* thd, TABLE_LIST* view, Item* /*condition*/) {
    return FillFromCatalog(thd, [&](const db::Catalog& catalog) {
      Status added;
      catalog.drops.ForEach([&](const std::string& /*key*/, const auto& drop) {
        for (const db::TableId id : drop->tables) {
          if (added) added = AddDropped(*view->table, *drop, *catalog.Find(id));
        }
      });
      return added;
    });
  };
  return 0;
}

int InitializeRegionsView(void* schema_table) {
  static auto columns = WithNameColumns({
      Column("HBASE_TABLE", Show::Varchar(FN_REFLEN), NOT_NULL),
      Column("CONTENT", Show::Varchar(8), NOT_NULL),
      Column("REGION", Show::Varchar(kKeyCharacters), NOT_NULL),
      Column("START_KEY", Show::Varchar(kKeyCharacters), NOT_NULL),
      Column("END_KEY", Show::Varchar(kKeyCharacters), NOT_NULL),
      Column("SERVER", Show::Varchar(FN_REFLEN), NOT_NULL),
  });
  auto& table = *static_cast<ST_SCHEMA_TABLE*>(schema_table);
  table.fields_info = columns.data();
  table.fill_table = [](THD* thd, TABLE_LIST* view, Item* /*condition*/) {
    RegionsByTable known;
    return FillForEachTable(
        thd, [&](const db::Table& stored) { return AddRegions(*view->table, stored, known); });
  };
  return 0;
}

}  // namespace coldbase::mariadb

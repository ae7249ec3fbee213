#include "mariadb/workarounds/innodb_hooks.h"

#include <utility>

#include "mariadb/workarounds/forwarding_handler.h"

namespace coldbase::mariadb {
namespace {

struct OwnFunctions {
  decltype(handlerton::create) create = nullptr;
  decltype(handlerton::drop_table) drop_table = nullptr;
  decltype(handlerton::notify_tabledef_changed) notify = nullptr;
};

InnodbHooks installed_hooks;
handlerton* innodb_engine = nullptr;
OwnFunctions of_innodb;
OwnFunctions of_partitions;
thread_local bool makes_own_handlers = false;

const OwnFunctions& OwnFunctionsOf(const handlerton* engine) {
  return engine == innodb_engine ? of_innodb : of_partitions;
}

// A partition's handler is made with the share of its whole table.
bool IsWholeInnodbTable(const handlerton* engine, const TABLE_SHARE& share) {
  if (share.partition_info_str_len == 0) return engine == innodb_engine;
  return engine != innodb_engine && share.default_part_plugin != nullptr &&
         plugin_hton(share.default_part_plugin) == innodb_engine;
}

handler* CreateHooked(handlerton* engine, TABLE_SHARE* share, MEM_ROOT* memory) {
  handler* const own = OwnFunctionsOf(engine).create(engine, share, memory);
  if (own == nullptr || share == nullptr || makes_own_handlers ||
      !IsWholeInnodbTable(engine, *share)) {
    return own;
  }
  return installed_hooks.wrap(own, *share, memory);
}

int DropHooked(handlerton* engine, const char* path) {
  return installed_hooks.drop_table(engine, path, OwnFunctionsOf(engine).drop_table);
}

int NotifyHooked(handlerton* engine, LEX_CSTRING* database, LEX_CSTRING* table, LEX_CUSTRING* frm,
                 LEX_CUSTRING* version, handler* file) {
  if (const auto* outer = dynamic_cast<ForwardingHandler*>(file)) file = &outer->inner();
  return OwnFunctionsOf(engine).notify(engine, database, table, frm, version, file);
}

}  // namespace

Status InstallInnodbHooks(const InnodbHooks& hooks) {
  if (innodb_engine != nullptr) return {};
  const LEX_CSTRING name{STRING_WITH_LEN("InnoDB")};
  plugin_ref plugin = plugin_lock_by_name(nullptr, &name, MYSQL_STORAGE_ENGINE_PLUGIN);
  handlerton* const innodb = plugin == nullptr ? nullptr : plugin_hton(plugin);
  plugin_unlock(nullptr, plugin);
  const auto has_functions = [](const handlerton* engine) {
    return engine != nullptr && engine->create != nullptr && engine->drop_table != nullptr;
  };
  if (!has_functions(innodb) || innodb->flush_logs == nullptr)
    return Fail(ErrorCode::kUnsupported, "the server was started without InnoDB");
  if (!has_functions(partition_hton))
    return Fail(ErrorCode::kUnsupported, "the server was started without partitioning");
  installed_hooks = hooks;
  innodb_engine = innodb;
  for (const auto& [engine, own] :
       {std::pair(innodb, &of_innodb), std::pair(partition_hton, &of_partitions)}) {
    *own = {engine->create, engine->drop_table, engine->notify_tabledef_changed};
    if (own->notify != nullptr) engine->notify_tabledef_changed = NotifyHooked;
    engine->create = CreateHooked;
    engine->drop_table = DropHooked;
  }
  return {};
}

handlerton* Innodb() { return innodb_engine; }

OwnHandlers::OwnHandlers() : before_(std::exchange(makes_own_handlers, true)) {}
OwnHandlers::~OwnHandlers() { makes_own_handlers = before_; }

}  // namespace coldbase::mariadb

// Unsupported interface: making the handlers of InnoDB's tables, and hearing of their end.
//
// Server:    No plugin interface lets one engine extend another's tables. But the server makes
// every
//            handler through the engine's handlerton::create, and drops every table through its
//            handlerton::drop_table. A partitioned table uses those of the partition engine.
//            Both engines cast the handler that notify_tabledef_changed gets to their own class.
// Versions:  10.11 and 11.8.
// Source:    get_new_handler, handler::clone and ha_delete_table in sql/handler.cc, and
//            partition_notify_tabledef_changed in sql/ha_partition.cc.
// Remedy:    Replace the three functions in both handlertons.
// Tested by: tests/sql/tiered/test_mark.py
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

struct InnodbHooks {
  // Gets the engine's own handler for a whole table, and returns it or one that owns it. To fail,
  // it deletes the handler, raises an error and returns null.
  handler* (*wrap)(handler* own, TABLE_SHARE& share, MEM_ROOT* memory) = nullptr;
  // Must call `drop` unless it refuses, and returns a handler error code.
  int (*drop_table)(handlerton* engine, const char* path,
                    int (*drop)(handlerton*, const char*)) = nullptr;
};

// Fails, and changes nothing, if the server is not as expected. The hooks stay until the process
// ends, and are not called while this thread has an OwnHandlers.
Status InstallInnodbHooks(const InnodbHooks& hooks);
// Null until the hooks have been installed.
handlerton* Innodb();

// While it lives, the engines make their own handlers for this thread, as their clones need.
class OwnHandlers {
 public:
  OwnHandlers();
  OwnHandlers(const OwnHandlers&) = delete;
  OwnHandlers& operator=(const OwnHandlers&) = delete;
  ~OwnHandlers();

 private:
  const bool before_;
};

}  // namespace coldbase::mariadb

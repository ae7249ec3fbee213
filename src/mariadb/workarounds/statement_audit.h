// Unsupported interface: a callback before each statement of a client.
//
// Server:    It takes a name for used, without asking the engine, if it has a definition cached for
//            the name or finds the .frm file of a partitioned table. It also lists every .frm file.
//            No hook of an engine runs early enough to remove the files of a table that another
//            server has dropped. And if a CREATE TABLE has to discover its source again, the server
//            takes the source for the new table, and stops because that exists.
// Versions:  10.11 and 11.8.
// Source:    ha_table_exists in sql/handler.cc, upgrade_lock_if_not_exists in sql/sql_base.cc, and
//            LOGGER::general_log_write in sql/log.cc.
// Remedy:    Come with an audit plugin, which is told of each statement before it is parsed.
// Tested by: tests/sql/sharing/test_discovery.py
#pragma once

#include <string_view>

#include "mariadb/server.h"

namespace coldbase::mariadb {

// The descriptor of an audit plugin that calls `kBefore(thd, text)` before each statement of a
// client. `kBefore` must not throw.
template <void (*kBefore)(THD*, std::string_view)>
st_mysql_audit* StatementAuditDescriptor() {
  const auto notify = [](THD* thd, unsigned int /*event_class*/, const void* event) {
    const auto& general = *static_cast<const mysql_event_general*>(event);
    if (general.event_subclass == MYSQL_AUDIT_GENERAL_LOG && thd != nullptr && !thd->slave_thread)
      kBefore(thd, {general.general_query, general.general_query_length});
  };
  static st_mysql_audit descriptor{
      MYSQL_AUDIT_INTERFACE_VERSION, nullptr, notify, {MYSQL_AUDIT_GENERAL_CLASSMASK}};
  return &descriptor;
}

}  // namespace coldbase::mariadb

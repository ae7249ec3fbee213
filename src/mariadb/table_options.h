// The options that CREATE TABLE takes for this engine's tables and columns.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cells/options.h"
#include "mariadb/server.h"
#include "table/schema/table_spec.h"

namespace coldbase::mariadb {

struct UndropOption {
  std::string table;
  std::uint64_t id = 0;
};

// Each ends in a null entry.
ha_create_table_option* TableOptions();
ha_create_table_option* FieldOptions();
// hbase_default_layout, for SystemVariables.
st_mysql_sys_var* DefaultLayoutVariable();

bool HasSnapshots(const TABLE_SHARE& share);
std::optional<UndropOption> UndropOf(const TABLE_SHARE& share);
table::LayoutKind LayoutOf(const TABLE& table);
cells::Options CellOptionsOf(const TABLE& table);
cells::Options CellOptionsOf(const Field& field);

}  // namespace coldbase::mariadb

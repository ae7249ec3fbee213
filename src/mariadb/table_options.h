// The options that CREATE TABLE takes for this engine's tables and columns.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cells/options.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

enum class Layout : std::uint8_t { kPacked, kCells };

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
Layout LayoutOf(const TABLE& table);
cells::Options CellOptionsOf(const TABLE& table);
cells::Options CellOptionsOf(const Field& field);

}  // namespace coldbase::mariadb

#include "mariadb/table_options.h"

#include <array>
#include <cstring>
#include <vector>

// The server's macros require these names, outside any namespace.
struct ha_table_option_struct {  // NOLINT(readability-identifier-naming)
  uint layout;
  bool snapshots;
  const char* undrop;
  ulonglong drop_id;
  std::array<const char*, coldbase::cells::kOptionNames.size()> cells;
};
struct ha_field_option_struct {  // NOLINT(readability-identifier-naming)
  const char* family;
  const char* storage_type;
};

namespace coldbase::mariadb {
namespace {

std::array<const char*, 3> layout_names{"PACKED", "CELLS", nullptr};
TYPELIB layouts{layout_names.size() - 1, "", layout_names.data(), nullptr};

MYSQL_THDVAR_ENUM(default_layout, PLUGIN_VAR_RQCMDARG, "The LAYOUT of a table that names none",
                  nullptr, nullptr, 0, &layouts);

}  // namespace

st_mysql_sys_var* DefaultLayoutVariable() { return MYSQL_SYSVAR(default_layout); }

ha_create_table_option* TableOptions() {
  static auto options = [] {
    std::vector<ha_create_table_option> all{
        HA_TOPTION_SYSVAR("LAYOUT", layout, default_layout),
        HA_TOPTION_BOOL("SNAPSHOTS", snapshots, 1), HA_TOPTION_STRING("UNDROP", undrop),
        HA_TOPTION_NUMBER("DROP_ID", drop_id, 0, 0, ULONGLONG_MAX, 1)};
    // The CELLS options are all declared as strings, and the engine parses them. For an option of
    // another type, the server may replace a bad value with a valid one, and only warn.
    ptrdiff_t offset = offsetof(ha_table_option_struct, cells);
    for (const char* name : cells::kOptionNames) {
      all.push_back({HA_OPTION_TYPE_STRING, name, std::strlen(name), offset});
      offset += sizeof name;
    }
    all.push_back(HA_TOPTION_END);
    return all;
  }();
  return options.data();
}

ha_create_table_option* FieldOptions() {
  static auto options = std::to_array<ha_create_table_option>(
      {HA_FOPTION_STRING("FAMILY", family), HA_FOPTION_STRING("STORAGE_TYPE", storage_type),
       HA_FOPTION_END});
  return options.data();
}

std::optional<UndropOption> UndropOf(const TABLE_SHARE& share) {
  const ha_table_option_struct* options = share.option_struct;
  if (options == nullptr || (options->undrop == nullptr && options->drop_id == 0))
    return std::nullopt;
  return UndropOption{options->undrop == nullptr ? "" : options->undrop, options->drop_id};
}

bool HasSnapshots(const TABLE_SHARE& share) {
  return share.option_struct == nullptr || share.option_struct->snapshots;
}

cells::Options CellOptionsOf(const TABLE& table) {
  cells::Options options;
  for (std::size_t i = 0; table.s->option_struct != nullptr && i < cells::kOptionNames.size();
       ++i) {
    if (const char* value = table.s->option_struct->cells[i])
      options[cells::kOptionNames[i]] = value;
  }
  return options;
}

cells::Options CellOptionsOf(const Field& field) {
  cells::Options options;
  const ha_field_option_struct* given = field.option_struct;
  if (given != nullptr && given->family != nullptr) options["FAMILY"] = given->family;
  if (given != nullptr && given->storage_type != nullptr)
    options["STORAGE_TYPE"] = given->storage_type;
  return options;
}

table::LayoutKind LayoutOf(const TABLE& table) {
  const ha_table_option_struct* options = table.s->option_struct;
  return options == nullptr ? table::LayoutKind::kPacked
                            : static_cast<table::LayoutKind>(options->layout);
}

}  // namespace coldbase::mariadb

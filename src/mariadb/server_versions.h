// All that differs between MariaDB 10.11 and 11.8. No other file tests the server's version.
// Include mariadb/server.h, which gives this too.
#pragma once

// IWYU pragma: private, include "mariadb/server.h"

namespace coldbase::mariadb {

// The current rows of a system-versioned table end at the last TIMESTAMP, which 11.5 moved from
// 2038 to 2106. A server therefore mistakes current rows that end at the other value for history
// rows.
inline constexpr bool kRowsEndIn2106 = MYSQL_VERSION_ID >= 110500;
inline bool RowsEndIn2106(const TABLE_SHARE& share) { return share.mysql_version >= 110500; }

#if MYSQL_VERSION_ID / 100 == 1011

// In 10.11 the transaction hooks take the handlerton as their first argument, and in 11.8 they do
// not. This adapts a function without that argument.
template <auto kFunction>
inline constexpr auto kHook =
    [](handlerton* /*hton*/, auto... arguments) { return kFunction(arguments...); };

// Calls a transaction hook of that engine.
int CallHook(auto hook, handlerton* hton, auto argument) { return hook(hton, argument); }

using DiscoveredDatabase = LEX_CSTRING;
using Timeval = timeval;

// Whether ALTER TABLE may let writers in while it copies, and the table flag that forbids it.
inline constexpr bool kServerCopiesOnline = false;
inline constexpr handler::Table_flags kNoOnlineCopy = 0;
inline constexpr ulong kPrimaryIndexFlags = HA_CLUSTERED_INDEX | HA_KEYREAD_ONLY;
// For quick_rm_table.
inline constexpr uint kRemoveWholeTable = 0;

// Of an ENUM or a SET.
inline const TYPELIB& MembersOf(const Field& field) { return *field.get_typelib(); }

inline bool HasName(const Field& field, const char* name) {
  return my_strcasecmp(system_charset_info, field.field_name.str, name) == 0;
}

inline const char* DroppedName(const Alter_drop& drop) { return drop.name; }

inline bool IsVectorIndex(const Key& /*key*/) { return false; }
inline bool HasVectorIndex(const TABLE_SHARE& /*share*/) { return false; }

// Null if there is no such table.
inline handlerton* EngineOf(THD* thd, const TABLE_LIST& table) {
  handlerton* engine = nullptr;
  return ha_table_exists(thd, &table.db, &table.table_name, nullptr, nullptr, &engine) ? engine
                                                                                       : nullptr;
}

// Tells the optimizer what reading costs. In 10.11 the optimizer asks the handler, and the unit is
// one page read.
class CostedHandler : public handler {
 public:
  using handler::handler;

  static void DeclareCosts(handlerton& /*hton*/) {}

  double scan_time() override { return static_cast<double>(stats.records) / kRowsPerRead + 1; }

  double read_time(uint key, uint ranges, ha_rows rows) override {
    if (key != table_share->primary_key) return handler::read_time(key, ranges, rows);
    return ranges + static_cast<double>(rows) / kRowsPerRead;
  }

 private:
  // This many rows of a scan cost as much as one lookup.
  static constexpr double kRowsPerRead = 100;
};

#elif MYSQL_VERSION_ID / 100 == 1108

template <auto kFunction>
inline constexpr auto kHook = kFunction;

int CallHook(auto hook, handlerton* /*hton*/, auto argument) { return hook(argument); }

using DiscoveredDatabase = const LEX_CSTRING;
using Timeval = my_timeval;

inline constexpr bool kServerCopiesOnline = true;
inline constexpr handler::Table_flags kNoOnlineCopy = HA_NO_ONLINE_ALTER;
inline constexpr ulong kPrimaryIndexFlags = HA_CLUSTERED_INDEX;
inline constexpr uint kRemoveWholeTable = QRMT_DEFAULT;

inline const TYPELIB& MembersOf(const Field& field) {
  return *static_cast<const Field_enum&>(field).typelib();
}

inline bool HasName(const Field& field, const char* name) {
  return field.field_name.streq(Lex_cstring_strlen(name));
}

inline const char* DroppedName(const Alter_drop& drop) { return drop.name.str; }

inline bool IsVectorIndex(const Key& key) { return key.type == Key::VECTOR; }
inline bool HasVectorIndex(const TABLE_SHARE& share) { return share.total_keys > share.keys; }

inline handlerton* EngineOf(THD* thd, const TABLE_LIST& table) {
  handlerton* engine = nullptr;
  return ha_table_exists(thd, &table.db, &table.table_name, nullptr, &engine) ? engine : nullptr;
}

// In 11.8 each engine declares its costs once, in milliseconds. With the server's own work on each
// row added, a lookup costs about as much as six rows of a scan, as it does in 10.11.
class CostedHandler : public handler {
 public:
  using handler::handler;

  static void DeclareCosts(handlerton& hton) {
    hton.update_optimizer_costs = [](OPTIMIZER_COSTS* prices) {
      prices->key_lookup_cost = prices->row_lookup_cost = 0.0005;
      prices->key_next_find_cost = prices->row_next_find_cost = 0.000005;
    };
  }
};

#else
#error "Coldbase is for MariaDB 10.11 and 11.8"
#endif

}  // namespace coldbase::mariadb

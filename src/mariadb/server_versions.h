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

// A handler that takes its costs from another one, and adds those of scanning rows of its own.
class CostForwardingBase : public handler {
 public:
  CostForwardingBase(handler* inner, TABLE_SHARE* share)
      : handler(inner->ht, share), inner_(inner) {}

  handler& inner() const { return *inner_; }

 protected:
  static constexpr double kRowsPerPage = 100;

  double extra_pages() const { return static_cast<double>(extra_rows_) / kRowsPerPage; }
  void set_extra_rows(ha_rows rows) { extra_rows_ = rows; }

 private:
  handler* const inner_;
  ha_rows extra_rows_ = 0;
};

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

class CostForwardingHandler : public CostForwardingBase {
 public:
  using CostForwardingBase::CostForwardingBase;

  double scan_time() override { return inner().scan_time() + extra_pages(); }
  double read_time(uint key, uint ranges, ha_rows rows) override {
    const double own = inner().read_time(key, ranges, rows);
    return std::max(own, ranges + static_cast<double>(rows) / kRowsPerPage);
  }
  double keyread_time(uint key, uint ranges, ha_rows rows) override {
    return inner().keyread_time(key, ranges, rows);
  }
  void column_bitmaps_signal() override { inner().column_bitmaps_signal(); }
};

inline void TakeRowCount(handler& to, handler& from) {
  to.rows_read += std::exchange(from.rows_read, 0);
}
// In 11.8 the optimizer reads a copy of the handler's index flags. Every handler that opens the
// table overwrites that copy, a clone's or a partition's too. This makes it anew.
inline void RestoreIndexFlags(TABLE& /*table*/) {}
inline void InitShareForFile(THD* thd, TABLE_SHARE& share, const char* path) {
  init_tmp_table_share(thd, &share, "", 0, "", path);
}
inline bool HasName(const partition_element& partition, const char* name) {
  return my_strcasecmp(system_charset_info, partition.partition_name, name) == 0;
}
inline bool IsSpatial(const KEY& key) { return (key.flags & HA_SPATIAL) != 0; }
// Whether InnoDB reads without locks for an ALTER that copies the table while writers go on.
inline bool InnodbAltersWithoutLocks(const THD& /*thd*/, thr_lock_type /*type*/) { return false; }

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

// The server adds the cost of each row itself, so these are only the costs of pages.
class CostForwardingHandler : public CostForwardingBase {
 public:
  using CostForwardingBase::CostForwardingBase;

  void set_optimizer_costs(THD* thd) override {
    handler::set_optimizer_costs(thd);
    inner().set_optimizer_costs(thd);
  }
  IO_AND_CPU_COST scan_time() override {
    const IO_AND_CPU_COST own = (inner().*&Costs::scan_time)();
    return {own.io + ExtraBlocks(), own.cpu + extra_pages() * costs->index_block_copy_cost};
  }
  IO_AND_CPU_COST key_scan_time(uint key, ha_rows rows) override {
    return (inner().*&Costs::key_scan_time)(key, rows);
  }
  IO_AND_CPU_COST keyread_time(uint key, ulong ranges, ha_rows rows, ulonglong blocks) override {
    return (inner().*&Costs::keyread_time)(key, ranges, rows, blocks);
  }
  IO_AND_CPU_COST rnd_pos_time(ha_rows rows) override {
    return (inner().*&Costs::rnd_pos_time)(rows);
  }
  ulonglong row_blocks() override {
    return inner().row_blocks() + static_cast<ulonglong>(ExtraBlocks());
  }
  ulonglong index_blocks(uint key, uint ranges, ha_rows rows) override {
    return inner().index_blocks(key, ranges, rows);
  }
  void column_bitmaps_signal(bool for_update) override {
    inner().column_bitmaps_signal(for_update);
  }

 private:
  struct Costs : handler {
    using handler::key_scan_time;
    using handler::keyread_time;
    using handler::rnd_pos_time;
    using handler::scan_time;
  };

  double ExtraBlocks() const { return extra_pages() * stats.block_size / IO_SIZE; }
};

inline void TakeRowCount(handler& to, handler& from) {
  to.rows_stats.read += std::exchange(from.rows_stats.read, 0);
}
inline void RestoreIndexFlags(TABLE& table) {
  for (uint key = 0; key < table.s->keys; ++key)
    table.key_info[key].index_flags = table.file->index_flags(key, 0, true);
}
inline void InitShareForFile(THD* thd, TABLE_SHARE& share, const char* path) {
  init_tmp_table_share(thd, &share, "", 0, "", path, /*thread_specific=*/true);
}
inline bool HasName(const partition_element& partition, const char* name) {
  return partition.partition_name.streq(Lex_cstring_strlen(name));
}
inline bool IsSpatial(const KEY& key) { return key.algorithm == HA_KEY_ALG_RTREE; }
inline bool InnodbAltersWithoutLocks(const THD& thd, thr_lock_type type) {
  return thd.lex->sql_command == SQLCOM_ALTER_TABLE && type == TL_READ &&
         thd.tx_isolation == ISO_REPEATABLE_READ;
}

#else
#error "Coldbase is for MariaDB 10.11 and 11.8"
#endif

}  // namespace coldbase::mariadb

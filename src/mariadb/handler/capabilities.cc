// What the engine tells the server that it can do. Limits are InnoDB's, so that any table can move
// here and back.
#include "mariadb/handler/handler.h"

namespace coldbase::mariadb {

handler::Table_flags Handler::table_flags() const {
  const Table_flags in_order =
      HA_CAN_SQL_HANDLER | HA_PRIMARY_KEY_IN_READ_INDEX | HA_TABLE_SCAN_ON_INDEX;
  // Changes can be logged only as rows: the engine has no gap locks, so a replica that ran the
  // statement again could change other rows. HA_CAN_ONLINE_BACKUPS tells a backup that it need
  // block only commits, because it does not see the writes that come before them.
  return HA_BINLOG_ROW_CAPABLE | HA_REC_NOT_IN_SEQ | HA_NULL_IN_KEY | HA_CAN_INDEX_BLOBS |
         HA_CAN_GEOMETRY | HA_CAN_VIRTUAL_COLUMNS | HA_PARTIAL_COLUMN_READ |
         HA_PRIMARY_KEY_REQUIRED_FOR_POSITION | HA_REQUIRES_KEY_COLUMNS_FOR_DELETE |
         HA_CAN_SKIP_LOCKED | HA_CAN_ONLINE_BACKUPS | HA_ONLINE_ANALYZE | HA_CONCURRENT_OPTIMIZE |
         kNoOnlineCopy | (unordered() ? 0 : in_order);
}

ulong Handler::index_flags(uint key, uint /*part*/, bool /*all_parts*/) const {
  if (unordered()) return HA_READ_NEXT | HA_READ_RANGE | HA_KEY_SCAN_NOT_ROR;
  const bool primary = table_share != nullptr && key == table_share->primary_key;
  return HA_READ_NEXT | HA_READ_PREV | HA_READ_ORDER | HA_READ_RANGE |
         (primary ? kPrimaryIndexFlags : HA_KEYREAD_ONLY);
}

// The server reads a whole table in the order of one of these keys, whatever that costs, if it
// saves a sort for GROUP BY. Looking up every row of a large table takes many times as long as a
// scan. A small table keeps InnoDB's plan.
const key_map* Handler::keys_to_use_for_scanning() {
  constexpr ha_rows kLargeTableRows = 100'000;
  if (stats.records < kLargeTableRows) return &key_map_full;
  only_primary_key_.clear_all();
  if (table_share->primary_key != MAX_KEY) only_primary_key_.set_bit(table_share->primary_key);
  return &only_primary_key_;
}

uint Handler::max_supported_key_length() const { return 3500; }

uint Handler::max_supported_key_part_length() const { return 3072; }

}  // namespace coldbase::mariadb

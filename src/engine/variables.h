// The engine's system variables and table options.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "cells/options.h"
#include "db/settings.h"
#include "engine/server.h"
#include "store/open.h"

namespace coldbase::engine {

enum class Layout : std::uint8_t { kPacked, kCells };
enum class ReplicaChanges : std::uint8_t { kAuto, kSkip, kApply };

struct UndropOption {
  std::string table;
  std::uint64_t id = 0;
};

// Each ends in a null entry.
st_mysql_sys_var** SystemVariables();
ha_create_table_option* TableOptions();
ha_create_table_option* FieldOptions();

// These hold what the variables say, once the server has read its options.
store::Location StoreLocation();
const db::Settings& LoadSettings();
const db::Settings& LinkSettings();
ReplicaChanges ReplicaChangesChoice();
bool IsHistoryReplica();
// Once on, hbase_history stays on: without it the server would follow every DROP.
Status RememberHistoryReplica();
std::string_view FollowedDeletes();
std::string_view OverwrittenTables();
std::string AcceptedGtid();

std::chrono::seconds LockWaitTimeout(THD* thd);
bool CommitsToBlocks(THD* thd);
bool PushesDown(THD* thd);
bool TakesRowLocks(THD* thd);
bool HasSnapshots(const TABLE_SHARE& share);
std::optional<UndropOption> UndropOf(const TABLE_SHARE& share);
Layout LayoutOf(const TABLE& table);
cells::Options CellOptionsOf(const TABLE& table);
cells::Options CellOptionsOf(const Field& field);

}  // namespace coldbase::engine

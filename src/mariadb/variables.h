// The engine's system variables.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "db/settings.h"
#include "mariadb/server.h"
#include "store/open.h"

namespace coldbase::mariadb {

enum class ReplicaChanges : std::uint8_t { kAuto, kSkip, kApply };
enum class VisibleTier : std::uint8_t { kAll, kHot, kCold };
struct TierChoice {
  VisibleTier visible = VisibleTier::kAll;
  bool only_first = false;  // It applies only to the first table that the statement names.
};

// The plugin's list of variables, which ends in a null entry. It includes `takeover`. `on_update`
// runs after SET GLOBAL has changed one of the settings.
st_mysql_sys_var** SystemVariables(st_mysql_sys_var* takeover, void (*on_update)());

// These hold what the variables say, once the server has read its options.
store::Location StoreLocation();
const db::Settings& LoadSettings(ThreadPool* pool, const db::OlderFormat& older_format);
const db::Settings& LinkSettings();
ReplicaChanges ReplicaChangesChoice();
bool AllowsPlaintext();
bool IsHistoryReplica();
// Once on, hbase_history stays on: without it the server would follow every DROP.
Status RememberHistoryReplica();
std::string_view FollowedDeletes();
std::string_view OverwrittenTables();
std::string AcceptedGtid();

std::chrono::seconds LockWaitTimeout(THD* thd);
bool CommitsToBlocks(THD* thd);
bool PushesDown(THD* thd);
TierChoice TierChoiceOf(THD* thd);
bool TakesRowLocks(THD* thd);

}  // namespace coldbase::mariadb

#include "engine/keeper/rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "engine/variables.h"

namespace coldbase::engine {

bool KeepsRows(const THD* thd) { return thd->slave_thread && IsHistoryReplica(); }

bool KeepsDeletedRow(const THD* thd, const TABLE_SHARE& table) {
  if (!KeepsRows(thd)) return false;
  // So `coldbase archive` marks its deletes. Other replicas take no notice, unless told to.
  if ((thd->variables.option_bits & OPTION_SKIP_REPLICATION) != 0) return true;
  static const std::vector<std::string> kFollowed = Split(FollowedDeletes(), ',');
  const std::string name = fmt::format("{}.{}", table.db.str, table.table_name.str);
  return std::ranges::none_of(kFollowed, [&](const std::string& pattern) {
    return my_charset_utf8mb4_bin.wildcmp(name.data(), name.data() + name.size(), pattern.data(),
                                          pattern.data() + pattern.size(), '\\', '_', '%') == 0;
  });
}

Failure KeyUsedAgain(TABLE& table, uint key) {
  constexpr std::size_t kShownBytes = 100;
  StringBuffer<kShownBytes> value(system_charset_info);
  if (key < table.s->keys) key_unpack(&value, &table, &table.key_info[key]);
  return Fail(
      ErrorCode::kRefused,
      fmt::format("the history replica stops, because the primary has used the key '{:.{}}' "
                  "again, which a kept row has. Move that row to another table here, and "
                  "START SLAVE",
                  value.c_ptr_safe(), kShownBytes));
}

}  // namespace coldbase::engine

#include "tiering/servers/partition_ddl.h"

#include <fmt/core.h>
#include <mysqld_error.h>

#include <algorithm>
#include <utility>

#include "tiering/servers/disk_space.h"
#include "tiering/servers/locks.h"

namespace coldbase::tiering {

PartitionDdl::PartitionDdl(Servers& servers, sql::TableName table)
    : servers_(servers), table_(std::move(table)) {}

Status PartitionDdl::WithLock(Servers& servers, const std::vector<sql::TableName>& tables,
                              const Work& work) {
  PartitionDdl ddl(servers, tables.front());
  if (servers.hot().is_mariadb()) {
    CB_ASSIGN(ddl.blocker_, servers.Connect());
  }
  DiskReserve reserve = DiskReserve::ForTable(servers, ddl.table_);
  CB_TRY(reserve.Hold());
  Status done = WithTablesLocked(servers, tables, [&](Deadline end) -> Status {
    CB_TRY(reserve.Release());
    return work(ddl, end);
  });
  // The reserve is still held if the lock was never granted.
  if (!done) static_cast<void>(reserve.Release());
  if (ddl.failed_) ddl.EvictDefinition();
  return done;
}

Status PartitionDdl::Alter(const std::string& change) {
  const std::string statement = fmt::format("ALTER TABLE {} {}", table_.Quoted(), change);
  Status done = blocker_ ? AlterAndCheckShadowFile(statement) : servers_.hot().Run(statement);
  if (!done) failed_ = true;
  return done;
}

Status PartitionDdl::AlterAndCheckShadowFile(const std::string& statement) {
  CB_ASSIGN(sql::Connection* const helper, servers_.Helper(table_.database));
  // BACKUP LOCK is granted although the hot session has the table locked for writing.
  if (Status locked = blocker_->Run("BACKUP LOCK " + table_.Quoted()); !locked) {
    // Older servers grant BACKUP LOCK only to an account with RELOAD. Without the lock, the
    // reserved space is the only defence.
    const bool denied = blocker_->error_number() == ER_SPECIFIC_ACCESS_DENIED_ERROR;
    return denied ? servers_.hot().Run(statement) : locked;
  }
  bool blocking = true;
  const auto unblock = [&] {
    return std::exchange(blocking, false) ? blocker_->Run("BACKUP UNLOCK") : Status();
  };
  Status done = RunWithPause(servers_, *helper, statement, [&](std::int64_t session_id) -> Status {
    CB_TRY(CheckShadowFile(*helper, session_id));
    return unblock();
  });
  static_cast<void>(unblock());
  return done;
}

// Without the FILE privilege, DROP VIEW is the one statement that tells whether a definition file
// exists without opening it and caching it as a table. It always fails here, since the file is not
// a view, and adds a warning if the file exists. The prefix #mysql50# makes a name a raw file name.
Status PartitionDdl::CheckShadowFile(sql::Connection& helper, std::int64_t session_id) {
  const sql::TableName shadow{
      table_.database, fmt::format("#mysql50##sql-shadow-{:x}-{}", session_id, table_.table)};
  CB_TRY(helper.Run("SET max_error_count = 64"));
  Status answer = helper.Run("DROP VIEW " + shadow.Quoted());
  // With a very long table name, or one with a dot or a slash, SQL cannot name the file. The next
  // best evidence is that the disk has space just after the write, as it had just before.
  if (helper.error_number() == ER_WRONG_TABLE_NAME) {
    return DiskReserve::ForTable(servers_, table_).Probe();
  }
  if (helper.error_number() != ER_UNKNOWN_VIEW) return answer;
  CB_ASSIGN(const auto conditions, helper.Query("SHOW WARNINGS"));
  const auto found = [](const sql::Record& one) { return one.Number(1) == ER_WRONG_OBJECT; };
  if (std::ranges::any_of(conditions, found)) return {};
  return Refuse(
      "the table is unchanged, because the server could not write its new definition, as when "
      "the disk is full");
}

// If a change of partitions fails while another thread has the table open, MariaDB keeps a cached
// definition that points into freed memory, and later ALTERs fail. ENABLE KEYS changes nothing in
// an InnoDB table but evicts that definition, and unlike FLUSH TABLES it needs no RELOAD privilege.
void PartitionDdl::EvictDefinition() {
  if (!servers_.hot().is_mariadb()) return;
  static_cast<void>(WithLockTimeout(servers_, table_, [&] {
    return servers_.hot().Run(fmt::format("ALTER TABLE {} ENABLE KEYS", table_.Quoted()));
  }));
}

}  // namespace coldbase::tiering

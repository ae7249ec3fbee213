// Adding, dropping and splitting partitions in a way that a full disk cannot harm.
//
// For these statements MariaDB writes the table's new definition to a "shadow" file, then takes the
// exclusive lock, deletes the old definition, and renames the shadow file. It overlooks a failure
// of that write (mysql_write_frm), so on a full disk the table is left with no definition at all.
// It can also crash if its DDL log cannot grow. There are two defences:
//
// 1. Space is reserved before the table is locked, and released under the lock.
// 2. Another writer can still take that space. So a second session holds a lock that only the
//    exclusive lock conflicts with, which stops the statement just after the write. It lets go if
//    the shadow file exists. Otherwise the statement is killed, and the old definition stays.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

class PartitionDdl {
 public:
  using Work = std::function<Status(PartitionDdl&, Deadline)>;

  // Like WithTablesLocked, for work that changes the partitions of `tables.front()`. Fails without
  // calling `work` if disk space cannot be reserved.
  static Status WithLock(Servers& servers, const std::vector<sql::TableName>& tables,
                         const Work& work);

  // `change` is an ADD, DROP or REORGANIZE PARTITION clause.
  Status Alter(const std::string& change);

 private:
  PartitionDdl(Servers& servers, sql::TableName table);

  Status AlterAndCheckShadowFile(const std::string& statement);
  Status CheckShadowFile(sql::Connection& helper, std::int64_t session_id);
  void EvictDefinition();

  Servers& servers_;
  const sql::TableName table_;
  // The session of the second defence. It is null on MySQL, whose DDL is atomic.
  std::unique_ptr<sql::Connection> blocker_;
  bool failed_ = false;
};

}  // namespace coldbase::tiering

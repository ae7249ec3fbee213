// Finding the primary's rows on its history replica.
#pragma once

#include <string>
#include <vector>

#include "sql_client/order.h"
#include "tiering/history/history.h"
#include "tiering/history/tally.h"

namespace coldbase::tiering {

class Witness {
 public:
  // A row as it was read, without a lock.
  struct Seen {
    sql::Record key;
    Tally hash;
  };
  using Rows = std::vector<Seen>;

  // Refuses a replica that is unfit, or a table without a key.
  static Result<Witness> Of(History& history);
  Witness(History& history, sql::Connection& replica, sql::Columns columns);

  const sql::Columns& columns() const { return hasher_.columns(); }

  // The rows of `SELECT ... FROM rest`.
  Result<Rows> Read(sql::Connection& server, const std::string& rest);
  // Reads the rows of `source` that meet `condition` in chunks, and gives `take` those that the
  // replica has with the same values. Rows that the application is changing are left out, and any
  // other difference is kCorrupt.
  Status ForEachKept(sql::Connection& server, const std::string& source,
                     const std::string& condition, const std::function<Status(const Rows&)>& take);

  std::string OneOf(const Rows& rows) const;
  // Moves the rows that are also among `others` out of `rows`.
  static Rows TakeAlike(Rows& rows, const Rows& others);

 private:
  Status CatchUp();
  Result<Rows> Confirm(const std::string& source, Rows rows);

  Site& site_;
  sql::Connection& replica_;
  sql::TableName table_;
  sql::Order order_;
  Counter hasher_;
};

}  // namespace coldbase::tiering

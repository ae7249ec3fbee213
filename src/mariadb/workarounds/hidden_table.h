// Unsupported interface: an InnoDB table that the server does not know.
//
// Server:    A table that SQL can see would be dumped, replicated and locked like any other. But
//            InnoDB needs no .frm file: it makes and opens a table from any TABLE_SHARE. Its
//            handler joins the session's transaction, and takes its lock mode from store_lock,
//            which goes by the kind of statement.
// Versions:  10.11 and 11.8.
// Source:    TABLE_SHARE::init_from_sql_statement_string and open_table_from_share in sql/table.cc.
//            In InnoDB, ha_innobase::store_lock and ha_innobase::external_lock.
// Remedy:    Build the share in memory, and lock the handler around each use as a SELECT would.
// Tested by: tests/sql/tiered/test_transactions.py
#pragma once

#include <memory>
#include <string_view>

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Each `thd` must be the thread's current one.
class HiddenTable {
 public:
  using Share = std::shared_ptr<TABLE_SHARE>;

  // `definition` is a CREATE TABLE statement. The table lies in the database `mysql`.
  static Result<Share> Define(THD* thd, const char* name, std::string_view definition);
  static Status Create(THD* thd, const Share& share);
  // Fails with kNoSuchTable if InnoDB does not have it.
  static Result<std::unique_ptr<HiddenTable>> Open(THD* thd, Share share);

  explicit HiddenTable(Share share) : share_(std::move(share)) {}
  HiddenTable(const HiddenTable&) = delete;
  HiddenTable& operator=(const HiddenTable&) = delete;
  ~HiddenTable();

  TABLE& table() { return table_; }

  // These come before and after each use, which may be in any session. Lock returns a handler error
  // code. In a session with autocommit, another InnoDB table must stay locked meanwhile, or Unlock
  // commits.
  int Lock(THD* thd, thr_lock_type type);
  void Unlock();

 private:
  const Share share_;
  TABLE table_;
  TABLE_LIST place_in_statement_;  // InnoDB looks there for triggers.
  bool open_ = false;
};

}  // namespace coldbase::mariadb

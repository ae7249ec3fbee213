// Unsupported interface: a second session on a client's thread.
//
// Server:    A transaction belongs to a THD, and a thread has one current THD. The functions with
//            which InnoDB's purge borrows a THD are exported, but they need a thread that has none,
//            and make a system call each time.
// Versions:  10.11 and 11.8.
// Source:    create_background_thd, thd_attach_thd and THD::store_globals in sql/sql_class.cc.
// Remedy:    Make such a THD, and lend it the calling thread's own variables and stack.
// Tested by: tests/sql/tiered/test_moves.py
#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// It has all privileges, is in no process list, and writes no binary log. For one thread at a time,
// which must have called my_thread_init.
class BackgroundSession {
 public:
  BackgroundSession();
  BackgroundSession(const BackgroundSession&) = delete;
  BackgroundSession& operator=(const BackgroundSession&) = delete;
  ~BackgroundSession();

  THD* thd() const { return thd_; }

  // Makes the session the thread's current one, for as long as this object lives.
  class Attached {
   public:
    explicit Attached(const BackgroundSession& session);
    Attached(const Attached&) = delete;
    Attached& operator=(const Attached&) = delete;
    ~Attached();

   private:
    THD* const thd_;
    THD* const thd_before_;
    st_my_thread_var* const own_variables_;
    PSI_thread* const instrumentation_before_;
  };

 private:
  THD* const thd_;
};

}  // namespace coldbase::mariadb

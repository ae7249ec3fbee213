// The engine's own InnoDB transactions, each in a background session.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "mariadb/table/table_name.h"
#include "mariadb/tiered/side_table.h"
#include "mariadb/workarounds/background_session.h"

namespace coldbase::mariadb {

// A session between two transactions.
struct PrivateSession {
  PrivateSession();
  PrivateSession(const PrivateSession&) = delete;
  PrivateSession& operator=(const PrivateSession&) = delete;
  ~PrivateSession();

  BackgroundSession session;
  int last_error = 0;
  std::optional<InnodbSideTable> side;
};

// Makes sessions and side tables, and keeps the idle sessions. Thread-safe.
class PrivateSessions {
 public:
  // Fails with kNoSuchTable if no table has ever been tiered.
  Result<std::unique_ptr<PrivateSession>> Take();
  void GiveBack(std::unique_ptr<PrivateSession> session);
  // For the current session, which may be a client's. Take must have succeeded before.
  Result<std::unique_ptr<HiddenTable>> OpenSideTable();
  // Does nothing if the side table exists.
  Status CreateSideTable();
  // InnoDB cannot shut down while a session is left. Later calls of Take fail.
  void Close();

 private:
  Result<HiddenTable::Share> SideShare();

  std::mutex creating_;
  std::mutex mutex_;  // Guards the members below.
  HiddenTable::Share share_;
  std::vector<std::unique_ptr<PrivateSession>> idle_;
  bool closed_ = false;
};

// The side table's calls attach the session themselves. Whoever uses `thd()` attaches it first.
class InnodbTransaction final : public table::PrivateTransaction, private table::SideTable {
 public:
  InnodbTransaction(PrivateSessions& sessions, std::unique_ptr<PrivateSession> session,
                    Isolation isolation);
  ~InnodbTransaction() override;

  const BackgroundSession& session() const { return session_->session; }
  SideTable& side() override { return *this; }
  Status Commit() override;

  // Opens and locks a table until this object ends. It does not wait for DDL. This can be called
  // only once, so it also opens `written` for writing, as the next table in the server's list.
  Result<TABLE*> OpenTable(const SqlName& name, table::MoveTransaction::Mode mode,
                           const SqlName* written = nullptr);
  // Takes the error that the server has raised in the session.
  Failure ServerFailure();

 private:
  Result<std::optional<std::string>> Get(std::uint64_t group, std::string_view name,
                                         Lock lock) override;
  Status Scan(std::uint64_t group, std::string_view from, const Visit& visit) override;
  Result<bool> Insert(std::uint64_t group, std::string_view name, std::string_view value) override;
  Status Update(std::uint64_t group, std::string_view name, std::string_view value) override;
  Status Delete(std::uint64_t group, std::string_view name) override;

  THD* thd() const { return session().thd(); }

  PrivateSessions& sessions_;
  std::unique_ptr<PrivateSession> session_;
};

}  // namespace coldbase::mariadb

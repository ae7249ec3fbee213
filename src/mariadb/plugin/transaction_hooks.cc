#include "mariadb/plugin/transaction_hooks.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/bytes.h"
#include "base/log.h"
#include "mariadb/errors.h"
#include "mariadb/plugin/the_engine.h"
#include "mariadb/session.h"
#include "mariadb/workarounds/tc_log.h"

namespace coldbase::mariadb {
namespace {

// XAER_NOTA and XAER_RMFAIL of the XA standard.
constexpr int kXaUnknown = -4;
constexpr int kXaFailed = -7;

template <typename Work>
int Run(THD* thd, Work work) {
  const Status status = CatchExceptions([&] { return work(Session::Of(TheEngine(), thd)); });
  if (status) return 0;
  Raise(status.error(), "");
  return kOwnError;
}

std::uint64_t MarkIn(const void* savepoint) {
  std::uint64_t mark = 0;
  std::memcpy(&mark, savepoint, sizeof mark);
  return mark;
}

int Commit(THD* thd, bool all) {
  return Run(thd, [&](Session& session) { return session.Commit(all); });
}

int RollBack(THD* thd, bool all) {
  return Run(thd, [&](Session& session) { return session.RollBack(all); });
}

int PinSnapshot(THD* thd) {
  return Run(thd, [](Session& session) {
    session.PinSnapshot();
    return Status();
  });
}

std::string EncodeXid(const XID& xid) {
  std::string bytes;
  AppendFixed(bytes, xid.formatID, 8);
  AppendSized(bytes, {xid.data, static_cast<std::size_t>(xid.gtrid_length)});
  AppendSized(bytes, {xid.data + xid.gtrid_length, static_cast<std::size_t>(xid.bqual_length)});
  return bytes;
}

void DecodeXid(std::string_view bytes, XID& xid) {
  ByteReader reader(bytes);
  const auto format = static_cast<long>(reader.Fixed(8));
  const std::string_view global = reader.Sized().substr(0, MAXGTRIDSIZE);
  const std::string_view branch = reader.Sized().substr(0, MAXBQUALSIZE);
  xid.set(format, global.data(), std::ssize(global), branch.data(), std::ssize(branch));
}

int Prepare(THD* thd, bool all) {
  return Run(thd,
             [&](Session& session) { return session.Prepare(all, EncodeXid(*thd->get_xid())); });
}

// The server may call this on another client's thread, and holds the lock that every commit needs.
// So it only records the decision in memory.
void CommitOrdered(THD* thd, bool all) {
  if (Session* session = Session::Find(TheEngine(), thd)) session->DecideToCommit(all);
}

// Lists the prepared transactions. The server calls again for as long as the list comes back full.
int Recover(XID* list, uint room) {
  static std::set<std::uint64_t> listed;
  // The transactions in tc.log must be committed before the server's recovery rolls them back. The
  // HBASE_TABLES plugin does that when it starts, but an operator can turn that plugin off.
  if (TheEngine().recovering) CommitTransactionsInTcLog();
  uint count = 0;
  const Status status = CatchExceptions([&] {
    for (const db::PreparedRecord& record : TheDatabase().prepared().Undecided()) {
      if (count < room && listed.insert(record.id).second) DecodeXid(record.xid, list[count++]);
    }
    return Status();
  });
  if (!status) Log(LogLevel::kError, status.error().message);
  if (count < room) listed.clear();
  return static_cast<int>(count);
}

// Returns the tables with a base table that a prepared transaction has changed.
std::vector<db::TableId> TablesOfPrepared(std::uint64_t id) {
  const db::Snapshot state = TheDatabase().Current();
  std::vector<db::TableId> tables;
  if (const auto* prepared = state ? state->prepared.Find(id) : nullptr) {
    for (const db::WriteRows& write : (*prepared)->writes) {
      const db::Table* table = state->Find(write.table);
      if (table != nullptr && table->base() != nullptr) tables.push_back(write.table);
    }
  }
  return tables;
}

template <bool kCommit>
int FinishByXid(XID* xid) {
  const Result<bool> found = CatchExceptions([&]() -> Result<bool> {
    db::PreparedSet& prepared = TheDatabase().prepared();
    const std::vector<db::PreparedRecord> records = prepared.Undecided();
    const auto record = std::ranges::find(records, EncodeXid(*xid), &db::PreparedRecord::xid);
    if (record == records.end()) return false;
    prepared.Decide(record->id, kCommit);
    static_cast<void>(prepared.Save());  // If this fails, Finish still stores the decision.
    // The server's start must not wait for the store. So during recovery Finish gets no deadline,
    // which makes it leave the journal entry to a background thread.
    std::optional<Deadline> deadline;
    if (!TheEngine().recovering) deadline = TheDatabase().settings().NewDeadline();
    const std::vector<db::TableId> tables = TablesOfPrepared(record->id);
    CB_TRY(prepared.Finish(record->id, deadline));
    if (kCommit && deadline && current_thd != nullptr)
      Session::Of(TheEngine(), current_thd).ApplyToBaseTables(tables);
    return true;
  });
  if (found) return *found ? 0 : kXaUnknown;
  Log(LogLevel::kError, found.error().message);
  return kXaFailed;
}

bool HoldsNothing(THD* thd) {
  Session* session = Session::Find(TheEngine(), thd);
  return session == nullptr ||
         !(session->transaction().HasLocks() || session->transaction().HasChanges());
}

int SetSavepoint(THD* thd, void* savepoint) {
  return Run(thd, [&](Session& session) {
    const std::uint64_t mark = session.transaction().SetSavepoint();
    std::memcpy(savepoint, &mark, sizeof mark);
    return Status();
  });
}

int RollBackToSavepoint(THD* thd, void* savepoint) {
  return Run(thd, [&](Session& session) {
    session.transaction().RollBackTo(MarkIn(savepoint));
    return Status();
  });
}

int ReleaseSavepoint(THD* thd, void* savepoint) {
  return Run(thd, [&](Session& session) {
    session.transaction().ReleaseSavepoint(MarkIn(savepoint));
    return Status();
  });
}

int CloseConnection(THD* thd) {
  Session::Close(TheEngine(), thd);
  return 0;
}

}  // namespace

void InstallTransactionHooks(handlerton& hton) {
  hton.commit = kHook<Commit>;
  hton.rollback = kHook<RollBack>;
  hton.prepare = kHook<Prepare>;
  hton.commit_ordered = kHook<CommitOrdered>;
  hton.recover = kHook<Recover>;
  hton.commit_by_xid = kHook<FinishByXid<true>>;
  hton.rollback_by_xid = kHook<FinishByXid<false>>;
  hton.start_consistent_snapshot = kHook<PinSnapshot>;
  hton.savepoint_rollback_can_release_mdl = kHook<HoldsNothing>;
  hton.savepoint_offset = sizeof(std::uint64_t);
  hton.savepoint_set = kHook<SetSavepoint>;
  hton.savepoint_rollback = kHook<RollBackToSavepoint>;
  hton.savepoint_release = kHook<ReleaseSavepoint>;
  hton.close_connection = kHook<CloseConnection>;
}

}  // namespace coldbase::mariadb

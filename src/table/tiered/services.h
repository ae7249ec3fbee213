// What tiered tables need from the SQL server. Each adapter implements these interfaces.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "table/schema/server_services.h"

namespace coldbase::table {

// One transaction's access to the side table. That is one InnoDB table for the whole server, which
// SQL cannot see. Each row has a group, a name and a value, and side_rows.h says what they mean.
// A lock wait that fails gives kLockTimeout or kConflict.
class SideTable {
 public:
  // The modes that skip take a row which somebody else has locked for one that is not there.
  enum class Lock : std::uint8_t { kNone, kShared, kSharedOrSkip, kExclusive, kExclusiveOrSkip };
  // Returns whether to go on. It must not use the table.
  using Visit = std::function<Result<bool>(std::string_view name, std::string_view value)>;

  virtual ~SideTable() = default;

  virtual Result<std::optional<std::string>> Get(std::uint64_t group, std::string_view name,
                                                 Lock lock) = 0;
  // Visits the group's rows from this name on, in order, and without locks.
  virtual Status Scan(std::uint64_t group, std::string_view from, const Visit& visit) = 0;
  // Returns false, and changes nothing, if the row exists.
  virtual Result<bool> Insert(std::uint64_t group, std::string_view name,
                              std::string_view value) = 0;
  // These do nothing if the row does not exist.
  virtual Status Update(std::uint64_t group, std::string_view name, std::string_view value) = 0;
  virtual Status Delete(std::uint64_t group, std::string_view name) = 0;
};

// An InnoDB transaction of the engine's own, apart from any client's. It is not in the binary log,
// and never waits for a row lock. It is rolled back unless it has been committed.
class PrivateTransaction {
 public:
  enum class Isolation : std::uint8_t { kReadUncommitted, kReadCommitted, kRepeatableRead };

  virtual ~PrivateTransaction() = default;

  virtual SideTable& side() = 0;
  // Commits durably, whatever the server's settings are. After an error nothing is committed.
  virtual Status Commit() = 0;
};

// A private transaction that also has a tiered table open. Its rows are named by their positions,
// which only the adapter can read.
class MoveTransaction : public PrivateTransaction {
 public:
  enum class Mode : std::uint8_t {
    kSnapshot,
    kWrite,
    kKeepWritersOut,  // It begins when no other transaction has written to the table.
    kKeepAllOut,      // It begins when no other has used the table, which they then open anew.
  };

  // The record into which hot rows are read.
  virtual const Byte* record() const = 0;
  // Reads a hot row. In a transaction that writes, it also locks the row, and takes a row which
  // somebody else has locked for one that is not there.
  virtual Result<bool> ReadHot(std::string_view position) = 0;
  // Deletes the row that was read last. Fails with kLockTimeout if an index entry is locked.
  virtual Status DeleteHot() = 0;
  // Visits the hot rows in the order of a key of the logical schema, while `visit` returns true.
  virtual Status ScanHot(std::uint32_t key, const std::function<Result<bool>()>& visit) = 0;
  // Whether DDL is waiting for this transaction to close the table.
  virtual bool HoldsUpDdl() const = 0;
};

class TransactionLocks;

// The server's side of one open tiered table. For one thread at a time.
class TierHost : public Host {
 public:
  // These two belong to the client's transaction.
  virtual Result<SideTable*> side() = 0;
  virtual TransactionLocks& locks() = 0;
  // What TierServices::Clock was when the client's transaction began.
  virtual std::uint64_t TransactionStart() = 0;
  // Whether a later statement of the transaction may read a snapshot from before this statement.
  virtual bool KeepsSnapshot() = 0;
  // Whether InnoDB fails a locking read of a record that has changed since the transaction's
  // snapshot, as it does with innodb_snapshot_isolation. That goes for the side table too.
  virtual bool DetectsWriteConflicts() = 0;
  // A replica must not fail because the store is down. For such an error, this pauses and returns
  // true, and the caller tries again.
  virtual bool WaitToRetry(const Error& error) = 0;
};

// Thread-safe.
class TierServices {
 public:
  virtual ~TierServices() = default;

  virtual Result<std::unique_ptr<PrivateTransaction>> Begin(
      PrivateTransaction::Isolation isolation) = 0;
  // The server's count of statements. Comparing two readings says which of two events came first.
  virtual std::uint64_t Clock() = 0;
};

}  // namespace coldbase::table

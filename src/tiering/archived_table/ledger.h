// The ledger: the log of a table's moves, with the checksum of each batch of cold rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql_client/connection.h"
#include "tiering/archived_table/checksum.h"
#include "tiering/archived_table/names.h"

namespace coldbase::tiering {

// The values of the ledger's `kind` column.
namespace kinds {
inline constexpr std::string_view kPartition = "partition";
inline constexpr std::string_view kRows = "rows";
inline constexpr std::string_view kTable = "table";
inline constexpr std::string_view kRestorePartition = "restore partition";
inline constexpr std::string_view kRestoreRows = "restore rows";
inline constexpr std::string_view kRestoreTable = "restore table";
inline constexpr std::string_view kExpire = "expire";
inline constexpr std::string_view kTakeover = "takeover";
}  // namespace kinds

// The prefix of `subject` in a batch that `coldbase reinstate` or a takeover has added.
inline constexpr std::string_view kReinstated = "reinstated from ";

// The values of the ledger's `state` column.
namespace states {
inline constexpr std::string_view kOpen = "open";      // Begun, and not committed.
inline constexpr std::string_view kStored = "stored";  // Committed, with a table left to drop.
inline constexpr std::string_view kHeld = "held";      // A restore that is not released yet.
inline constexpr std::string_view kDone = "done";
}  // namespace states

// The lowest and highest values that one column has in a batch, as exact text. The column leads the
// hot table's key, so the range finds the batch without an index on the batch column.
struct KeyRange {
  std::string column;  // Empty if no range is known.
  std::string type;    // The column's TypeFingerprint. The range is void if the type has changed.
  std::string low;
  std::string high;
};

// One move. If it added rows to the cold table, its number is the batch number of those rows.
struct LedgerEntry {
  std::int64_t number = 0;
  std::string kind;
  std::string state{states::kOpen};
  std::string subject;  // The condition that chose the rows, if there is one.
  std::string partition;
  std::string bound;            // What follows VALUES in the partition's definition.
  std::int64_t moved_rows = 0;  // An estimate while the entry is open.
  std::int64_t hot_bytes = 0;   // About how much space the rows took in InnoDB.
  Checksum cold;                // Covers the batch's rows that should still be in the cold table.
  std::string columns;          // The columns that the checksum covers, quoted, with commas.
  KeyRange key_range;
  // The range of the time column in the batch.
  std::optional<TimeKey> oldest;
  std::optional<TimeKey> newest;

  std::string held_keys;  // An SQL condition for a restore's keys, if they were few.

  // Whether this move adds a batch to the cold table.
  bool IsBatch() const { return kind == kinds::kPartition || kind == kinds::kRows; }
  // Takes the checksum, its columns and the range of times from the rows that were copied.
  void Record(const Checksummer& checksummer);
};

// One hot table's entries in its database's ledger. The ledger is an InnoDB table on the hot
// server, so that an entry can change in the same transaction as the hot rows.
class Ledger {
 public:
  Ledger(sql::Connection& hot, const ArchiveNames& names, std::int64_t archive_id)
      : hot_(hot), table_(names.ledger), source_(names.hot.table), archive_id_(archive_id) {}

  static Status Create(sql::Connection& hot, const ArchiveNames& names);

  // Returns the entries that meet `condition`, which is SQL on the ledger's columns, in order of
  // number.
  Result<std::vector<LedgerEntry>> Select(std::string_view condition) const;
  Result<std::vector<LedgerEntry>> Unfinished() const;
  // Returns the restores that have not been released. Their rows must stay hot.
  Result<std::vector<LedgerEntry>> Holds() const;
  // Computes an SQL aggregate over the entries that meet the condition. NULL is returned as zero.
  Result<std::int64_t> Total(std::string_view aggregate, std::string_view condition = "TRUE") const;
  // Returns the number of the last entry that is no longer open, or zero.
  Result<std::int64_t> LastCommittedEntry() const;

  // Inserts the entry under the next number, which is also above `floor`. An open entry must be
  // durable before any row is copied, so the session must then be outside any transaction.
  Status Add(LedgerEntry& entry, std::int64_t floor = 0);
  Status Save(const LedgerEntry& entry);
  Status Remove(const LedgerEntry& entry);

 private:
  std::string Assignments(const LedgerEntry& entry) const;
  std::string Insertion(const LedgerEntry& entry) const;

  sql::Connection& hot_;
  sql::TableName table_;
  std::string source_;
  std::int64_t archive_id_;
};

// Makes the hot server's commits survive a crash. Unless the server flushes its redo log at each
// commit anyway, this needs the RELOAD privilege.
Status FlushLog(sql::Connection& hot);

}  // namespace coldbase::tiering

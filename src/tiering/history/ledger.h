#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql_client/connection.h"
#include "tiering/history/names.h"
#include "tiering/history/tally.h"

namespace coldbase::tiering {

// The words that the ledger stores.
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

// How the subject of a batch begins if its rows had been set aside, and were put back.
inline constexpr std::string_view kReinstated = "reinstated from ";

namespace states {
inline constexpr std::string_view kOpen = "open";      // Under way, and without effect so far.
inline constexpr std::string_view kStored = "stored";  // In effect, with a table left to drop.
inline constexpr std::string_view kHeld = "held";      // A restore that has not been released.
inline constexpr std::string_view kDone = "done";
}  // namespace states

// The range of one column in which a batch lies, as exact text.
struct Reach {
  std::string column;  // Empty: anywhere.
  std::string type;    // If the column's is another by now, the range means nothing.
  std::string low;
  std::string high;
};

// One move. If it brought rows to the cold table, its number is their batch.
struct Entry {
  std::int64_t number = 0;
  std::string kind;
  std::string state{states::kOpen};
  std::string subject;  // The condition, if there is one.
  std::string partition;
  std::string bound;            // What follows VALUES in the partition's definition.
  std::int64_t moved_rows = 0;  // While it is open, an estimate.
  std::int64_t hot_bytes = 0;   // About what those took.
  Tally cold;                   // Of those that should still be cold.
  std::string columns;          // The names that the digest covers, quoted, with commas.
  Reach reach;
  std::optional<Stamp> oldest;
  std::optional<Stamp> newest;

  std::string held_keys;  // SQL that names a restore's rows, if they were few.

  // To the cold table, as a batch.
  bool BringsRows() const { return kind == kinds::kPartition || kind == kinds::kRows; }
  void Record(const Counter& counter);
};

// One hot table's entries in its database's ledger, which is an InnoDB table on the hot server, so
// that an entry can change in one transaction with the hot rows.
class Ledger {
 public:
  Ledger(sql::Connection& hot, const Names& names, std::int64_t archive_id)
      : hot_(hot), table_(names.ledger), source_(names.hot.table), archive_id_(archive_id) {}

  static Status Create(sql::Connection& hot, const Names& names);

  // `condition` is SQL on the ledger's columns. In order of number.
  Result<std::vector<Entry>> Select(std::string_view condition) const;
  Result<std::vector<Entry>> Unfinished() const;
  Result<std::vector<Entry>> Holds() const;
  // An aggregate over the entries that meet the condition. NULL is zero.
  Result<std::int64_t> Total(std::string_view aggregate, std::string_view condition = "TRUE") const;
  // The number of the last entry that is no longer open, or zero.
  Result<std::int64_t> LastInEffect() const;

  // Gives it the next number, which is above `floor` too. An open one needs a session outside any
  // transaction.
  Status Add(Entry& entry, std::int64_t floor = 0);
  Status Save(const Entry& entry);
  Status Remove(const Entry& entry);

 private:
  std::string Assignments(const Entry& entry) const;
  std::string Insertion(const Entry& entry) const;

  sql::Connection& hot_;
  sql::TableName table_;
  std::string source_;
  std::int64_t archive_id_;
};

// Makes what the hot server has committed survive a crash. Unless it flushes its log at each commit
// anyway, this needs the RELOAD privilege.
Status FlushLog(sql::Connection& hot);

}  // namespace coldbase::tiering

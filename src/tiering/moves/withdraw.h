// Taking rows out of the cold table, to bring them back or to delete them.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "tiering/history/history.h"

namespace coldbase::tiering {

struct Withdrawal {
  Entry entry;                     // With the state that it ends in.
  std::span<const Entry> batches;  // Those to take rows from. At least one.
  std::string condition;           // For the server's own time zone.
  bool whole = false;              // Whether that takes every row of the batches.
  // Runs inside the hot transaction that ends the rows' time in the cold table. It is given SQL
  // that selects them there, and returns how many it took.
  std::function<Result<std::int64_t>(const std::string& rows)> receive;
  // Every batch's `oldest` becomes at least this.
  std::optional<Stamp> none_older;
};

// Returns the number of rows. With none, the ledger gets no entry.
Result<std::int64_t> Withdraw(History& history, Withdrawal withdrawal);

// For a withdrawal that was cut short: after its hot transaction, and before.
Status FinishWithdrawal(History& history, const std::string& around = "TRUE");
Status UndoWithdrawal(History& history, const Entry& entry);
// Gives rows that are marked as leaving their batches again.
Status Unmark(History& history);

}  // namespace coldbase::tiering

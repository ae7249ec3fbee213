#pragma once

#include <cstdint>
#include <optional>

#include "base/guard.h"
#include "db/txn/transaction.h"
#include "engine/server.h"

namespace coldbase::engine {

// The engine's part of one client connection: its transaction, and how its statement is faring.
class Session {
 public:
  // Made on first use.
  static Session& Of(THD* thd);
  static Session* Find(THD* thd);
  static void Close(THD* thd);

  explicit Session(THD* thd);

  db::Transaction& transaction() { return transaction_; }

  // Enlists the engine in the statement and its transaction. Harmless to repeat.
  Status Join();
  // `all` is as the server passes it: false means the statement, which may be the transaction too.
  Status Commit(bool all);
  void RollBack(bool all);
  // Takes back what the statement has changed so far.
  void UndoStatement();

  // Runs `work`, which returns a Result, and keeps exceptions in. Once the store has failed to
  // answer, the rest of the statement fails at once instead of waiting for it again.
  template <typename Work>
  auto Try(Work&& work) -> decltype(work()) {
    if (StoreIsAway()) [[unlikely]]
      return Fail(WithoutDoubt(last_error_));
    auto result = Guarded(work);
    if (!result) [[unlikely]]
      Remember(result.error());
    return result;
  }
  void Remember(const Error& error);
  bool StoreIsAway() const { return outage_query_ == thd_->query_id; }
  const Error& last_error() const { return last_error_; }

  // True once for each statement.
  bool FirstNote() { return std::exchange(noted_query_, thd_->query_id) != thd_->query_id; }

 private:
  bool InTransaction() const;
  void EndStatement();

  THD* const thd_;
  db::Transaction transaction_;
  std::optional<std::uint64_t> statement_mark_;
  Error last_error_;
  query_id_t outage_query_ = -1;
  query_id_t noted_query_ = -1;
};

}  // namespace coldbase::engine

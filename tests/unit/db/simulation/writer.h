#pragma once

#include <cstdint>
#include <optional>

#include "db/simulation/server.h"
#include "db/transaction.h"

namespace coldbase::db::simulation {

// One transaction, which keeps an account of its changes for the referee.
class Writer {
 public:
  explicit Writer(Server& server);
  ~Writer();

  Transaction& transaction() { return transaction_; }

  // Locks the row, and reads its newest version.
  Result<std::optional<Item>> Find(const TableRef& table, std::uint64_t id);
  // Takes the next AUTO_INCREMENT value for an id of zero.
  Status Insert(const TableRef& table, Item item);
  Status Update(const TableRef& table, const Item& old_item, const Item& new_item);
  Status Delete(const TableRef& table, const Item& item);

  // Takes back what `statement` did if it fails, and now and then if it does not.
  Status Run(const std::function<Status()>& statement);

  Status Commit();
  Status CommitInTwoPhases(bool external);

 private:
  Status Use(const TableRef& table);
  Result<std::uint64_t> TakeId(const TableRef& table);
  void Record(const TableRef& table, std::uint64_t id, const std::optional<Item>& before,
              const std::optional<Item>& after);
  void CheckRefusal(const Status& status, const TableRef& table, const Item& item);
  Result<Receipt> Submit();

  Server& server_;
  Referee& referee_;
  Transaction transaction_;
  const std::uint64_t began_at_;
  std::map<TableId, TableRef> tables_;
  Changes changes_;
};

}  // namespace coldbase::db::simulation

// A private transaction with a tiered table open, as the mover needs it.
#pragma once

#include <memory>
#include <string>

#include "mariadb/tiered/private_transaction.h"
#include "mariadb/tiered/tiered_handler.h"
#include "table/tiered/mover.h"

namespace coldbase::mariadb {

Failure NotTiered();

class TableTransaction final : public table::MoveTransaction {
 public:
  // Fails with kTableChanged unless the table's definition has this version, or that is empty.
  // `second` may name another table, for EmptySecondTable.
  static Result<std::unique_ptr<TableTransaction>> Begin(Engine& engine, const SqlName& name,
                                                         const std::string& version, Mode mode,
                                                         const SqlName* second = nullptr);
  // Use Begin.
  TableTransaction(std::unique_ptr<InnodbTransaction> transaction, TABLE& table,
                   TieredHandler& tiered)
      : transaction_(std::move(transaction)), table_(table), tiered_(tiered) {}
  ~TableTransaction() override;

  const BackgroundSession& session() const { return transaction_->session(); }
  TABLE& table() const { return table_; }
  const std::shared_ptr<table::Tier>& tier() const { return tiered_.tier(); }

  table::SideTable& side() override { return transaction_->side(); }
  Status Commit() override { return transaction_->Commit(); }
  const uchar* record() const override { return table_.record[0]; }
  Result<bool> ReadHot(std::string_view position) override;
  Status DeleteHot() override;
  Status ScanHot(std::uint32_t key, const std::function<Result<bool>()>& visit) override;
  bool HoldsUpDdl() const override { return table_.mdl_ticket->has_pending_conflicting_lock(); }

  Result<bool> Promote(std::string_view position);
  // Deletes its rows. Fails unless it is a plain InnoDB table.
  Status EmptySecondTable();

 private:
  const std::unique_ptr<InnodbTransaction> transaction_;
  TABLE& table_;
  TieredHandler& tiered_;
};

// A table for the length of one move, which opens it several times and must find it unchanged.
class MovedTable {
 public:
  static Result<MovedTable> Find(Engine& engine, const SqlName& name, const std::string& version);

  table::Tier& tier() const { return *tier_; }
  Result<std::unique_ptr<TableTransaction>> Open(table::MoveTransaction::Mode mode,
                                                 const SqlName* second = nullptr) const;
  // It opens `second` too when it keeps writers out, and must outlive neither that nor this object.
  table::OpenForMove Opener(const SqlName* second = nullptr) const;

 private:
  MovedTable(Engine& engine, SqlName name, const TableTransaction& open);

  Engine* engine_;
  SqlName name_;
  std::string version_;
  std::shared_ptr<table::Tier> tier_;
};

}  // namespace coldbase::mariadb

#pragma once

#include <optional>

#include "mariadb/engine.h"
#include "mariadb/table/table_host.h"
#include "mariadb/tiered/side_table.h"

namespace coldbase::mariadb {

// If the session replicates and the store is down, pauses and returns true.
bool WaitOutOutage(THD* thd, const Error& error);

// Serves the table layer from one open tiered table, and from the session that is using it.
class ClientHost final : public table::TierHost {
 public:
  ClientHost(Engine& engine, TABLE& table) : engine_(engine), table_(table), text_(table) {}

  // Comes when the statement has released the table.
  void EndStatement();

  // The table layer passes on a failure of InnoDB, but the server needs InnoDB's own code for it.
  // The first of these keeps that code, and the second takes it, or returns zero.
  Failure FailInInnodb(int error);
  int TakeInnodbError() { return std::exchange(innodb_error_, 0); }

  std::string ReadText(std::uint32_t field, const uchar* record) override {
    return text_.ReadText(field, record);
  }
  bool WriteText(std::uint32_t field, std::string_view text, uchar* record) override {
    return text_.WriteText(field, text, record);
  }
  bool IsKilled() override { return text_.IsKilled(); }
  Result<table::SideTable*> side() override;
  table::TransactionLocks& locks() override;
  std::uint64_t TransactionStart() override;
  bool KeepsSnapshot() override;
  bool DetectsWriteConflicts() override;
  bool WaitToRetry(const Error& error) override { return WaitOutOutage(table_.in_use, error); }

 private:
  Engine& engine_;
  TABLE& table_;
  TableHost text_;
  int innodb_error_ = 0;
  std::optional<InnodbSideTable> side_;
  table::TransactionLocks* locks_ = nullptr;  // Set once the statement has needed them.
};

}  // namespace coldbase::mariadb

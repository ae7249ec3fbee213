#include "mariadb/tiered/tiering.h"

#include <utility>

#include "base/guard.h"

namespace coldbase::mariadb {
namespace {

constexpr std::chrono::seconds kMaintenanceInterval(3);

}  // namespace

Tiering::Tiering(db::Database& database, Status problem)
    : database_(database), problem_(std::move(problem)), tiers_(database, *this) {
  if (problem_)
    maintenance_.emplace([this](const std::stop_token& stop) { return Maintain(stop); });
}

Status CheckTieringIsAvailable(const Engine& engine) {
  if (!engine.tiering) {
    return Fail(
        ErrorCode::kRefused,
        "tiered tables need the plugins HBASE and HBASE_TABLES; the error log says why they "
        "did not start");
  }
  if (const Status& problem = engine.tiering->problem(); !problem)
    return WithContext("tiered tables cannot work on this server", problem.error());
  if (!WSREP_ON) return {};
  return Fail(ErrorCode::kUnsupported, "tiered tables are not supported with Galera");
}

void Tiering::Stop() {
  maintenance_.reset();
  sessions_.Close();
}

Result<std::unique_ptr<InnodbTransaction>> Tiering::BeginInnodb(
    table::PrivateTransaction::Isolation isolation) {
  auto session = sessions_.Take();
  if (session.Is(ErrorCode::kNoSuchTable)) {
    return Fail(
        ErrorCode::kMissing,
        "InnoDB lacks mysql/coldbase_tiers.ibd, which says which rows are cold. Restore the "
        "whole data directory from one backup");
  }
  if (!session) return Fail(session.error());
  return std::make_unique<InnodbTransaction>(sessions_, std::move(*session), isolation);
}

Result<std::unique_ptr<table::PrivateTransaction>> Tiering::Begin(
    table::PrivateTransaction::Isolation isolation) {
  CB_ASSIGN(std::unique_ptr<table::PrivateTransaction> transaction, BeginInnodb(isolation));
  return transaction;
}

Result<bool> Tiering::Maintain(const std::stop_token& stop) {
  if (mysqld_server_started == 0 || !next_maintenance_.Expired()) return false;
  next_maintenance_ = Deadline::After(kMaintenanceInterval);
  const bool in_use = tiers_.in_use();
  const db::Snapshot catalog = database_.Current();
  // The generations in a shared store may all be those of other servers.
  if (!in_use && (lacks_side_table_ || !catalog || db::TiersIn(*catalog).empty())) return false;
  my_thread_init();
  const Status done = CatchExceptions(
      [&] { return tiers_.RunMaintenance([&stop] { return stop.stop_requested(); }); });
  my_thread_end();
  lacks_side_table_ = !in_use && done.Is(ErrorCode::kMissing);
  if (!done && !lacks_side_table_) return WithContext("tiered tables", done.error());
  return false;
}

}  // namespace coldbase::mariadb

// What exists once in the process for tiered tables. table/tiered/tier.h has their design.
#pragma once

#include <memory>
#include <optional>

#include "db/background_thread.h"
#include "mariadb/engine.h"
#include "mariadb/tiered/private_transaction.h"
#include "table/tiered/tiers.h"

namespace coldbase::mariadb {

// Thread-safe.
class Tiering final : public table::TierServices {
 public:
  // `problem` says why this server cannot have tiered tables, if it cannot.
  Tiering(db::Database& database, Status problem);

  const Status& problem() const { return problem_; }
  table::Tiers& tiers() { return tiers_; }
  PrivateSessions& sessions() { return sessions_; }
  // Call it before InnoDB shuts down. Harmless to repeat.
  void Stop();

  Result<std::unique_ptr<InnodbTransaction>> BeginInnodb(
      table::PrivateTransaction::Isolation isolation);
  Result<std::unique_ptr<table::PrivateTransaction>> Begin(
      table::PrivateTransaction::Isolation isolation) override;
  std::uint64_t Clock() override { return next_query_id(); }

 private:
  Result<bool> Maintain(const std::stop_token& stop);

  db::Database& database_;
  const Status problem_;
  PrivateSessions sessions_;
  table::Tiers tiers_;
  Deadline next_maintenance_{Deadline::Clock::now()};
  bool lacks_side_table_ = false;
  std::optional<db::BackgroundThread> maintenance_;
};

// Fails, and says why, if no tiered table may be opened or made.
Status CheckTieringIsAvailable(const Engine& engine);

}  // namespace coldbase::mariadb

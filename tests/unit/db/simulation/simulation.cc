#include "db/simulation/simulation.h"

#include <fmt/core.h>

#include <list>

#include "base/log.h"
#include "db/simulation/client.h"
#include "db/simulation/clone.h"
#include "db/simulation/network.h"
#include "db/simulation/older_store.h"
#include "support/result_matchers.h"

namespace coldbase::db::simulation {
namespace {

class Simulation {
 public:
  Simulation(std::uint64_t seed, bool tracing) : stage_(seed, tracing) {
    for (std::uint64_t left = 2 + stage_.dice.Below(3); left > 0; --left) AddServer();
  }

  Outcome Run() {
    Scheduler& scheduler = stage_.scheduler;
    for (Server& server : servers_) scheduler.Spawn(server.machine(), [&server] { server.Live(); });
    scheduler.Spawn(stage_.outside, [this] { Disturb(); });
    // This ends only when every late write has landed.
    Outcome outcome{.failure = scheduler.Run()};
    if (!outcome.failure) {
      scheduler.Spawn(stage_.outside, [this] { Settle(); });
      outcome.failure = scheduler.Run();
    }
    outcome.column_total = stage_.column_total;
    std::string contents;
    for (const auto& [name, slot] : stage_.store.slots) contents += slot.body;
    for (const auto& [key, bytes] : stage_.store.blocks) contents += bytes;
    outcome.digest = std::hash<std::string>()(contents);
    return outcome;
  }

 private:
  Server& AddServer() {
    return servers_.emplace_back(stage_, referee_, fmt::format("s{}", servers_.size() + 1));
  }

  void Disturb() {
    Dice& dice = stage_.dice;
    const Time interval = kLease * dice.OneOf({1, 2, 8});
    while (true) {
      stage_.scheduler.Sleep(dice.UpTo(interval));
      if (stage_.calm()) return;
      Server& server = *std::next(servers_.begin(), dice.Below(servers_.size()));
      const Time length = dice.AnyScale(kMaxFault);
      if (dice.OneIn(4)) StartClone(server);
      if (dice.OneIn(4)) older_store_.emplace(stage_, referee_);
      if (dice.OneIn(8)) {
        server.machine().clock_error += std::chrono::years(10) * dice.OneOf({-1, 1, 1});
        stage_.Note("clock leapt");
      }
      const std::uint64_t choice = dice.Below(10);
      if (choice < 2) Kill(stage_, server.machine());
      if (choice == 2 || choice == 3) server.Interrupt();
      if (choice >= 4 && choice < 7) Pause(stage_, server.machine(), length);
      for (Server& other : servers_) {
        if (choice == 9 || (choice >= 7 && &other == &server)) {
          other.machine().cut_off_until = stage_.scheduler.now() + length;
        }
      }
    }
  }

  // The server's row of the store, if it runs and has written one.
  std::optional<store::Slot> LeaseOf(const Server& server) const {
    if (!server.running()) return std::nullopt;
    const auto row =
        stage_.store.slots.find(fmt::format("lease{:016x}", server.database().server()));
    return row == stage_.store.slots.end() ? std::nullopt : std::optional(row->second);
  }

  // A snapshot is its server for as long as the store has heard nothing newer from that, and
  // the server might be paused at any time. So here a snapshot starts only once it is out of date.
  void StartClone(Server& original) {
    if (!LeaseOf(original)) return;
    const auto kind = stage_.dice.OneOf({Clone::Kind::kCopy, Clone::Kind::kSnapshot});
    Clone& clone = clones_.emplace_back(original, kind);
    stage_.scheduler.Spawn(stage_.outside, [this, &original, &clone, kind] {
      std::optional<store::Slot> lease = LeaseOf(original);
      // The files have the token of the next write already, and that write may be sent twice.
      for (int renewals = 0; kind == Clone::Kind::kSnapshot && renewals < 3;) {
        if (stage_.calm()) return;
        stage_.scheduler.Sleep(kIdentityLease / 4);
        const std::optional<store::Slot> now = LeaseOf(original);
        if (now && std::exchange(lease, now) != now) ++renewals;
      }
      clone.Run();
    });
  }

  // With the faults over, a snapshot that starts at once must notice that its server is alive.
  void StartFreshSnapshot(Server& original) {
    stage_.scheduler.MoveTo(original.machine());
    Must(original.database().ownership().Confirm(Deadline::After(4 * kIdentityLease)));
    Clone& clone = clones_.emplace_back(original, Clone::Kind::kSnapshot);
    bool done = false;
    stage_.scheduler.Spawn(stage_.outside, [&] {
      clone.Run();
      done = true;
    });
    while (!done) {
      Must(original.database().ownership().Heartbeat());
      stage_.scheduler.Sleep(kIdentityLease / 8);
    }
    stage_.Note("snapshot gave way to its running original");
  }

  void OnEachServer(const std::function<void(Server&)>& work) {
    for (Server& server : servers_) {
      stage_.scheduler.MoveTo(server.machine());
      work(server);
    }
  }

  // With the faults over, everything must work without a restart, and all garbage must go.
  void Settle() {
    const Scheduler::Unpreempted unpreempted(stage_.scheduler);
    stage_.scheduler.Sleep(2 * kMaxFault);
    OnEachServer([](Server& server) {
      // After a power cut this takes as long as the lease, which is longer than a statement waits.
      Database& database = server.database();
      Must(database.journal().Sync(Deadline::After(kTimeout)));
      Must(database.ownership().CheckMayWrite(Deadline::After(4 * kIdentityLease)));
      Must(Client(server).Read(true));
    });
    StartFreshSnapshot(servers_.front());
    OnEachServer([](Server& server) {
      Must(server.database().ddl().EndLeftovers(Deadline::After(kTimeout)));
    });
    referee_.CheckOutcomes();
    OnEachServer([](Server& server) { Must(Client(server).TouchEverything()); });
    Collect();
    referee_.CheckForLeaks();

    Server& newcomer = AddServer();
    stage_.scheduler.MoveTo(newcomer.machine());
    newcomer.Start();
    OnEachServer([&](Server& server) {
      Must(Client(server).Read(true));
      referee_.CheckAgreement(*Must(server.database().Sync()));
    });
    if (older_store_) older_store_->PutBack(servers_);
    OnEachServer([](Server& server) { server.Stop(); });
  }

  // One server does it for all.
  void Collect() {
    Server& server = *std::next(servers_.begin(), stage_.dice.Below(servers_.size()));
    stage_.scheduler.MoveTo(server.machine());
    Database& database = server.database();
    // A part that lost its race for the root is garbage only once the root has moved on.
    Must(database.runs().reservations().Reserve(1));
    for (int round = 0; round < 6; ++round) {
      stage_.scheduler.Sleep(4 * kMaxFault);
      while (Must(database.RunMaintenance())) {
      }
      Must(database.garbage_collector().Sweep());
    }
  }

  Stage stage_;
  Referee referee_{stage_};
  std::list<Server> servers_;
  std::list<Clone> clones_;
  std::optional<OlderStore> older_store_;
};

}  // namespace

Outcome Simulate(std::uint64_t seed, bool tracing) {
  SetLogSink([](LogLevel /*level*/, std::string_view message) {
    Scheduler::Active()->Trace(std::string(message));
  });
  auto simulation = std::make_unique<Simulation>(seed, tracing);
  Outcome outcome = simulation->Run();
  // Its threads were stopped halfway, so it cannot be taken apart.
  if (outcome.failure) std::ignore = simulation.release();
  return outcome;
}

}  // namespace coldbase::db::simulation

#include "db/simulation/simulation.h"

#include <fmt/core.h>

#include <list>

#include "base/log.h"
#include "db/simulation/client.h"
#include "db/simulation/network.h"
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
    outcome.tally = stage_.tally;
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
      const Time length = dice.AnyScale(kLongestFault);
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

  void OnEachServer(const std::function<void(Server&)>& work) {
    for (Server& server : servers_) {
      stage_.scheduler.MoveTo(server.machine());
      work(server);
    }
  }

  // With the faults over, everything must work without a restart, and all garbage must go.
  void Settle() {
    const Scheduler::Unpreempted unpreempted(stage_.scheduler);
    stage_.scheduler.Sleep(2 * kLongestFault);
    OnEachServer([](Server& server) { Must(Client(server).Read(true)); });
    OnEachServer(
        [](Server& server) { Must(server.database().fences().Lift(Deadline::After(kTimeout))); });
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
    OnEachServer([](Server& server) { server.Stop(); });
  }

  // One server does it for all.
  void Collect() {
    Server& server = *std::next(servers_.begin(), stage_.dice.Below(servers_.size()));
    stage_.scheduler.MoveTo(server.machine());
    Database& database = server.database();
    // A part that lost its race for the root is garbage only once the root has moved on.
    Must(database.storage().reservations.Reserve(1));
    for (int round = 0; round < 3; ++round) {
      stage_.scheduler.Sleep(4 * kLongestFault);
      while (Must(database.Tidy())) {
      }
    }
    Must(database.collector().Sweep());
  }

  Stage stage_;
  Referee referee_{stage_};
  std::list<Server> servers_;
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

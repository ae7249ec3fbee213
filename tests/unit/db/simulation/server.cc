#include "db/simulation/server.h"

#include "db/simulation/client.h"
#include "db/simulation/network.h"
#include "support/result_matchers.h"

namespace coldbase::db::simulation {

std::string Xid(Receipt receipt, bool external) {
  return std::to_string(receipt) + (external ? " XA" : "");
}

Server::Server(Stage& stage, Referee& referee, const std::string& name)
    : stage_(stage), referee_(referee), machine_{name} {
  Dice& dice = stage.dice;
  if (dice.OneIn(4)) machine_.clock_error = dice.AnyScale(kMaxFault) * dice.OneOf({-1, 1});
  settings_.background = false;
  settings_.timeout_ms = kTimeout.count();
  settings_.reservation_lease_ms = kLease.count();
  settings_.identity_lease_ms = kIdentityLease.count();
  settings_.read_lease_ms = dice.OneOf({10, 20, 40});
  settings_.orphan_retention_ms = dice.OneOf({0, 0, 400});
  settings_.ring_slots = stage.ring_slots;
  settings_.directory_entries = 3;
  settings_.kept_entry_bytes = 100;
  settings_.cache_bytes = dice.OneOf({0, 20'000, 1 << 20});
  settings_.page_bytes = dice.OneOf({64, 512, 1 << 20});
  settings_.write_buffer_bytes = dice.OneOf({3000, 8000});
  settings_.memtable_bytes = dice.OneOf({12'000, 40'000});
  settings_.reclaim_delay_ms = dice.OneOf({0, 50, 500});
  settings_.drop_retention_ms = dice.OneOf({0, 400, 4000, 4000});
  settings_.inline_bytes = dice.OneOf({100, 400, 4000});
  settings_.row_lock_bytes = dice.OneOf({2000, 100'000});
}

void Server::Start() {
  machine_.killed = stopping_ = false;
  settings_.shared = true;
  while (true) {
    auto opened =
        Database::Open(std::make_unique<Network>(stage_, referee_, machine_), settings_, "local");
    if (!opened && std::exchange(machine_.killed, false)) continue;
    database_ = Must(std::move(opened));
    referee_.SetRetention(database_->server(),
                          std::chrono::milliseconds(settings_.drop_retention_ms));
    for (const DdlIntent& intent : database_->ddl().Interrupted())
      Must(database_->ddl().Recover(intent, dictionary()));
    return;
  }
}

// Whatever table has the name is taken to have been altered.
Dictionary Server::dictionary() {
  return [&dice = stage_.dice](const std::string& /*name*/) {
    const std::string version = std::to_string(dice.Any());
    return std::optional(DictionaryEntry{
        version, std::make_shared<const SqlDefinition>(SqlDefinition{version}), {""}});
  };
}

void Server::Live() {
  while (true) {
    Start();
    if (database_->ownership().only_reads()) TakeOver();
    const bool last = stage_.calm() && !machine_.killed;
    Spawn([this] { Recover(); });
    Spawn([this] { Heartbeat(); });
    Spawn([this] { RunMaintenance(); });
    Spawn([this] { Merge(); });
    if (stage_.dice.OneIn(3)) Spawn([this] { KeepReadLease(); });
    for (std::uint64_t left = 1 + stage_.dice.Below(3); left > 0; --left) {
      Spawn([this] { Client(*this).Work(); });
    }
    while (threads_ > 0) stage_.scheduler.Wait(&threads_);
    if (last || (!machine_.killed && !stopping_)) return;
    if (!machine_.killed) stage_.Note("clean stop");
    Stop();
    stage_.scheduler.Sleep(stage_.dice.AnyScale(kMaxFault));
    ChangeMachine();
  }
}

// Neither a reboot nor a power cut may need a takeover. A move needs one, and loses nothing.
void Server::ChangeMachine() {
  Dice& dice = stage_.dice;
  if (dice.OneIn(2)) return;
  machine_.boot = dice.Any();
  if (dice.OneIn(3)) {
    machine_.inode = dice.Any();
  } else if (machine_.killed) {
    machine_.unsynced_files.clear();
    stage_.Note("power cut");
  }
}

void Server::TakeOver() {
  while (!machine_.killed) {
    const Status taken = database_->TakeOver();
    if (taken) return stage_.Note("takeover after a move");
    // A late write from before the move looks like a server that still runs.
    if (!taken.Is(ErrorCode::kRefused)) referee_.Excuse(taken.error());
  }
}

void Server::Heartbeat() {
  while (up()) {
    const Status renewed = database_->Current() ? database_->ownership().Heartbeat() : Status();
    if (!renewed) referee_.Excuse(renewed.error());
    Rest(kIdentityLease / 2);
  }
}

// Only a store's creator may open it without hbase_shared. Here any server may go on as if it were
// that one, because the read lease must be safe whoever claims it.
void Server::KeepReadLease() {
  while (up()) {
    if (database_->Current()) settings_.shared = false;
    const Status renewed = database_->journal().RenewReadLease(settings_.NewDeadline());
    if (!renewed) referee_.Excuse(renewed.error());
    Rest(std::chrono::milliseconds(settings_.read_lease_ms) / (ProbeReadLease() ? 4 : 1));
  }
}

// Clients read too seldom to meet the few milliseconds in which a faulty lease would show.
bool Server::ProbeReadLease() {
  Journal& journal = database_->journal();
  const Snapshot known = journal.Current();
  const Referee::Floor floor =
      referee_.FloorOfTransaction(journal.server(), journal.session(), known);
  if (!known || !known->read_lease.HeldBy(journal.session())) return false;
  const Snapshot state = journal.CurrentUnderReadLease();
  if (state) referee_.CheckCatalog({.entry = floor.entry}, *state);
  return state != nullptr;
}

void Server::Interrupt() {
  stopping_ = true;
  stage_.scheduler.WakeAll(&machine_);
}

void Server::Rest(Time most) {
  if (up()) stage_.scheduler.Wait(&machine_, stage_.scheduler.now() + stage_.dice.UpTo(most));
}

void Server::Spawn(std::function<void()> work) {
  ++threads_;
  stage_.scheduler.Spawn(machine_, [this, work = std::move(work)] {
    work();
    --threads_;
    stage_.scheduler.WakeAll(&threads_);
  });
}

void Server::Conclude(std::uint64_t id, Receipt receipt, bool commit, bool external) {
  if (machine_.killed) return;
  PreparedSet& prepared = database_->prepared();
  prepared.Decide(id, referee_.Decide(receipt, commit));
  if (external) static_cast<void>(prepared.Save());
  const Status finished = prepared.Finish(id, settings_.NewDeadline());
  if (machine_.killed) return;
  Must(finished);
  referee_.Finished(database_->server(), receipt);
}

// It is the first thread, and takes its list before any client can add to it.
void Server::Recover() {
  const auto records = [&] {
    const Scheduler::Unpreempted unpreempted(stage_.scheduler);
    return database_->prepared().Undecided();
  }();
  for (const PreparedRecord& record : records) {
    // An XA coordinator takes its time, and may commit whatever is listed.
    const bool external = record.xid.ends_with("XA");
    if (external) Rest(kLease);
    Conclude(record.id, std::stoull(record.xid), external && !stage_.dice.OneIn(3), external);
    stage_.Note("prepared and recovered");
  }
}

void Server::RunMaintenance() {
  while (up()) {
    const Result<bool> more = database_->RunMaintenance();
    Status status = more ? Status() : Fail(more.error());
    if (status && stage_.dice.OneIn(6)) status = database_->garbage_collector().Sweep();
    if (!status) referee_.Excuse(status.error());
    if (!status || !*more) Rest(kLease / 4);
  }
}

void Server::Merge() {
  while (up()) {
    Result<bool> more = false;
    if (database_->Current()) more = database_->compactor().CompactOne(nullptr);
    if (!more) referee_.Excuse(more.error());
    if (!more.value_or(false)) Rest(kLease / 2);
  }
}

}  // namespace coldbase::db::simulation

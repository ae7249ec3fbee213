#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "db/database.h"
#include "db/simulation/referee.h"
#include "db/simulation/stage.h"

namespace coldbase::db::simulation {

// Stands for MariaDB's lock on a table, which holds on one server only. Nobody waits for it.
struct MetadataLock {
  int writers = 0;
  bool exclusive = false;
};

inline Failure TableInUse() { return Fail(ErrorCode::kLockTimeout, "the table is in use"); }

// A database with tiny limits, and the threads that MariaDB would give it.
class Server {
 public:
  Server(Stage& stage, Referee& referee, const std::string& name);

  // Works, and starts again after each kill or stop, until the stage is calm. It is up afterwards.
  void Live();
  // Asks for a clean stop.
  void Interrupt();

  // These two run on the machine, with none of its threads left.
  Dictionary dictionary();
  void Start();
  void Stop() { database_.reset(); }

  // Runs on the machine, until it succeeds or the server is killed.
  void TakeOver();

  Settings& settings() { return settings_; }
  bool running() const { return database_ != nullptr; }
  Stage& stage() const { return stage_; }
  Referee& referee() const { return referee_; }
  Machine& machine() { return machine_; }
  Database& database() const { return *database_; }
  MetadataLock& LockOf(TableId table) { return metadata_locks_[table]; }
  // Whether a thread may begin more work.
  bool up() const { return !machine_.killed && !stopping_ && !stage_.calm(); }
  // Ends early if the server goes down.
  void Rest(Time most);

  // Decides a prepared transaction, unless that has been done, and tells the database.
  void Conclude(std::uint64_t id, Receipt receipt, bool commit, bool external);

 private:
  void Spawn(std::function<void()> work);
  void ChangeMachine();
  void Recover();
  void Heartbeat();
  void KeepReadLease();
  // Returns whether the read lease let a reader in.
  bool ProbeReadLease();
  void RunMaintenance();
  void Merge();

  Stage& stage_;
  Referee& referee_;
  Machine machine_;
  Settings settings_;
  std::unique_ptr<Database> database_;
  std::map<TableId, MetadataLock> metadata_locks_;
  int threads_ = 0;
  bool stopping_ = false;
};

// The name of a prepared transaction.
std::string Xid(Receipt receipt, bool external);

}  // namespace coldbase::db::simulation

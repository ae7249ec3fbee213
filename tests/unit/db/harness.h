// A server with tiny limits, and a client that speaks in whole rows.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "db/database.h"
#include "db/faulty_store.h"
#include "db/item.h"
#include "db/memory_store.h"
#include "db/transaction.h"
#include "store/scratch_directory.h"
#include "support/result_matchers.h"

namespace coldbase::db {

std::vector<std::string> BlockKeys(store::Store& store, BlockSpace space);

// Does no maintenance unless it is asked to.
class Server {
 public:
  explicit Server(store::Store& store, bool shared = false);

  Database& database() { return *database_; }
  const std::filesystem::path& directory() const { return directory_.path(); }

  void Start();
  void Stop() { database_.reset(); }
  // Stops with no last word to the store.
  void Kill();
  void Restart();

  void Create(const std::string& name = "t");
  // Renames the tables in one statement, and leaves that statement pending.
  Status Rename(const std::vector<std::pair<std::string, std::string>>& steps);
  // In one transaction.
  void Load(const Items& items, const std::string& name = "t", const std::string& partition = {});
  // Checks the other indexes and the row count against the answer.
  Result<Items> ReadPartition(const PartitionPath& path);
  Result<Items> Read(const std::string& name = "t") { return ReadPartition({name, ""}); }
  // Flushes, merges and reclaims until nothing is left to do.
  void RunMaintenance();
  void Compact();
  void LapRing();

  Settings settings;
  Faults faults;

 private:
  store::Store& store_;
  store::ScratchDirectory directory_;
  std::unique_ptr<Database> database_;
};

// Never waits for a lock unless it is given a timeout.
class Client : public Transaction {
 public:
  explicit Client(Server& server, const std::string& name = "t", const std::string& partition = {});

  const TableRef& table() const { return table_; }

  Status Add(const Item& item, bool may_defer = false);
  Status AddAll(const Items& items, bool may_defer = false);
  Status Change(const Item& old_item, const Item& new_item);
  Status Remove(const Item& item);
  Status LockRow(std::uint64_t id, LockMode mode = LockMode::kExclusive);

  Result<Items> Rows(View view = View::kSnapshot);
  Result<Contents> Scan(std::uint32_t index, View view = View::kSnapshot);

 private:
  TableRef table_;
};

// A server that has the empty table "t".
class OneServer : public testing::Test {
 protected:
  OneServer() { server_.Create(); }

  std::vector<std::string> RunBlocks() { return BlockKeys(store_, BlockSpace::kRun); }

  MemoryStore store_;
  Server server_{store_};
};

}  // namespace coldbase::db

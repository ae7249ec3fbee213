// The oracle. It watches entries land in the store, and keeps what the tables must hold after each.
// Their rows come from what clients say they did, never from the entries, which give only the
// order. Whatever breaks a promise aborts the simulation.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/item.h"
#include "db/journal/root.h"
#include "db/simulation/stage.h"

namespace coldbase::db::simulation {

using Rows = std::map<std::uint64_t, Item>;

// What a transaction found under an id, and what it left there.
struct Change {
  std::optional<Item> before;
  std::optional<Item> after;
};
using Changes = std::map<TableId, std::map<std::uint64_t, Change>>;

// A transaction adds a row with its receipt as the id to each table that it changes. No id is
// higher, which is how its entry is known.
using Receipt = std::uint64_t;
inline constexpr Receipt kFirstReceipt = 1'000'000'000;

class Referee {
 public:
  // Whether something that was acknowledged shows in the state after this entry.
  using Debt = std::function<bool(std::uint64_t entry)>;
  // The least that a read must see.
  struct Floor {
    std::uint64_t entry = 0;
    std::vector<Debt> debts;
  };

  explicit Referee(Stage& stage) : stage_(stage) {}

  // The least time for which the server keeps the tables that it drops.
  void SetRetention(ServerId server, Time retention) { retentions_[server] = retention; }

  std::uint64_t last_entry() const { return catalog_.number; }
  void Require(bool holds, const char* otherwise) const;
  // Aborts for an error that no fault of the network explains.
  void Excuse(const Error& error) const;

  // From the store.
  void EntryLanded(const store::Slot& slot);
  void EntryDiscarded(const std::string& name, const store::Slot& slot);
  void RootLanded();
  void CheckDeletion(const std::string& key) const;
  bool IsForgotten(const std::string& key) const;
  // Whether an entry forgot its owner at a time when the catalog did not name that.
  bool IsOrphan(const std::string& key) const;

  // From transactions.
  Receipt NewReceipt() { return next_receipt_++; }
  void Submitted(Receipt receipt, Changes changes);
  void Answered(Receipt receipt, const Status& commit);
  void Prepared(Receipt receipt) const;
  // The coordinator's log, which outlives the server. The first decision stands, and is returned.
  bool Decide(Receipt receipt, bool commit);
  // The server has acknowledged the decision, and owes it to its own readers from now on.
  void Finished(ServerId server, Receipt receipt);
  void Took(ServerId server, const Table& table, std::uint64_t auto_increment);
  // Whether any state since `floor` has a row in the item's way.
  bool MayClash(std::uint64_t floor, TableId table, const Item& item) const;

  // From DDL, which is known by a description such as "drop a". Asking gives how often that has
  // landed so far.
  std::uint64_t Asked(ServerId server, const std::string& statement);
  void Refused(ServerId server, const std::string& statement);
  void Done(ServerId server, const std::string& statement, std::uint64_t landed_before);
  // A server that knew the state after entry `known` has acknowledged this statement.
  void Dropped(ServerId server, std::uint64_t known, const std::string& name);
  void Renamed(ServerId server, std::uint64_t known, const std::string& from,
               const std::string& to);

  // From readers.
  Floor FloorOf(ServerId server);
  // The holder of the read lease need not see an entry of its own that still awaits its answer.
  Floor FloorOfTransaction(ServerId server, SessionId session, const Snapshot& known);
  void CheckSnapshot(const Floor& floor, std::uint64_t ceiling,
                     const std::map<TableId, Items>& seen);
  void CheckCatalog(const Floor& floor, const Catalog& seen) const;

  // Once all is quiet.
  void CheckOutcomes();
  void CheckAgreement(const Catalog& seen) const;
  void CheckForLeaks() const;

 private:
  struct TableModel {
    std::string name;
    Rows rows;
  };
  using State = std::map<TableId, std::shared_ptr<const TableModel>>;
  struct Commit {
    Changes changes;
    std::uint64_t landed_at = 0;
    std::uint64_t prepared_at = 0;
    bool refused = false;
    bool unknown = false;
    std::optional<bool> decision;
  };
  struct Statement {
    std::uint64_t allowed = 0;
    std::uint64_t landed = 0;
  };
  struct Counter {
    ServerId last_taker = 0;
    std::set<std::uint64_t> taken;
  };

  void Follow(const JournalEntry& entry);
  void FollowDdl(ServerId server, const Operation& operation);
  void FollowSqlTables(ServerId server, const ReplaceSqlTables& replace);
  void FollowDrop(const EndDrop& end);
  void FollowDdlLocks(const JournalEntry& entry);
  void NoteObstaclesToDrops(std::uint64_t entry);
  void NoteReadLease(const JournalEntry& entry);
  void FollowRuns(const JournalEntry& entry);
  void Landed(ServerId server, const std::string& statement);
  Receipt ReceiptOf(const WriteRows& write) const;
  void CheckStored(const Run& run) const;
  void CheckUnlocked(ServerId server, TableId table) const;
  void CheckFits(const Commit& commit) const;
  void Apply(Receipt receipt);
  TableModel& Edit(TableId table);
  TableId Named(std::uint64_t entry, const std::string& name) const;
  void CheckFloor(const Floor& floor, std::uint64_t entry) const;

  Stage& stage_;
  Catalog catalog_;  // Says which blocks are named.
  Root root_;
  std::vector<State> history_{1};  // By entry.
  // By entry: its session, or zero if no reader needs the entry.
  std::vector<SessionId> writers_{0};
  Receipt next_receipt_ = kFirstReceipt;
  std::map<Receipt, Commit> commits_;
  std::map<std::uint64_t, Receipt> prepared_;
  std::map<std::pair<ServerId, std::string>, Statement> statements_;
  std::set<std::pair<std::string, std::uint64_t>> name_changes_;  // Each with its entry.
  // The server that had a name's DDL lock after an entry.
  std::map<std::pair<std::string, std::uint64_t>, ServerId> lock_holders_;
  std::map<ServerId, std::vector<Debt>> debts_;
  std::map<std::pair<TableId, std::uint64_t>, Counter> auto_increment_;
  std::set<RunId> forgotten_;
  std::set<RunId> orphans_;
  std::map<std::string, Time> dropped_at_;  // By Drop::Key.
  std::map<ServerId, Time> retentions_;
  std::map<TableId, TableModel> dropped_;
  std::map<std::string, SessionId> locked_in_;
};

}  // namespace coldbase::db::simulation

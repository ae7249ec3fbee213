#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "sql_client/schema.h"
#include "tiering/history/gate.h"
#include "tiering/history/ledger.h"
#include "tiering/history/ownership.h"
#include "tiering/plan/policy.h"
#include "tiering/site/locks.h"

namespace coldbase::tiering {

// A hot table and what stands beside it, as found on the servers.
class History {
 public:
  // Looks at the hot side only. With `to_change`, a command that executes first waits for other
  // runs, and checks the server and its replicas.
  static Result<std::unique_ptr<History>> Open(Site& site, const sql::TableName& name,
                                               bool to_change);
  History(Site& site, const sql::TableName& name) : site_(site), names_(name) {}

  // Open has done this once.
  Status ReadGate();
  // Looks at the cold side, and refuses a cold table that is not this one's. If it was opened to
  // change, it also refuses a hot server that is not the owner, or is behind.
  Status OpenCold();
  // For rebuilding the gate or the ledger: takes any cold table that this server owns.
  Status FindCold();
  // For a takeover: takes any cold table that Coldbase has made.
  Status FindColdOfAnyOwner();
  // Keeps OpenCold from refusing a table that seems to have been renamed.
  void IgnoreRenames() { checks_renames_ = false; }

  Site& site() { return site_; }
  const Names& names() const { return names_; }
  const sql::Table& hot() const { return hot_; }
  // Whether the gate exists. Before that, the ledger is empty.
  bool begun() const { return gate_.archive_id != 0; }
  const Gate& gate() const { return gate_; }
  Ledger ledger() { return {site_.hot(), names_, gate_.archive_id}; }

  // These need OpenCold.
  bool has_cold() const { return cold_.has_value(); }
  const sql::Table& cold() const { return *cold_; }
  sql::Connection& cold_server() { return *cold_server_; }
  // Only if it was opened to change, and has a cold table.
  Ownership& ownership() { return *ownership_; }

  // Tells the cold side how far the hot server has got. Call it after each hot commit that changes
  // which cold rows are visible, before anything is deleted on the strength of that commit.
  Status RecordPosition() { return ownership_->Save(gate_); }
  // The same, and records which table the history is for. In a plan it does nothing.
  Status RecordOwner();

  // Makes whatever is missing, but for the views. `time_column` may be empty.
  Status Establish(const ColdDesign& design, const std::string& time_column);
  // Only the gate and the ledger.
  Status EstablishGate(const std::string& time_column);
  // Gives the cold table the columns of `source`, or refuses.
  Status Align(const sql::Table& source);
  // Refuses if the hot table's columns or engine have changed since Open. Inside a transaction they
  // then stay as they are.
  Status CheckUnaltered();
  // Refuses if the cold table has batches that the gate has not reached.
  Status CheckNothingHidden();
  // The same while moves are unfinished, whose own batches are allowed.
  Status CheckNoUnknownBatch(std::span<const Entry> unfinished);

  // Gives the entry a number that no batch has had.
  Status Begin(Entry& entry) { return ledger().Add(entry, gate_.last_batch); }
  // Saves both, and commits.
  Status Commit(sql::Transaction& transaction, std::span<const Entry> entries, const Gate& gate);
  // Saves both, whatever was there, even a lost gate or another cold table's. gate() stays as
  // found.
  Status Overwrite(std::span<const Entry> entries, const Gate& gate);

  static Reach ReachOf(const sql::Column& column, std::string low, std::string high);
  // SQL that narrows the cold table down to where these entries' rows are, or TRUE.
  std::string Around(std::span<const Entry> entries) const;
  std::string RowsOf(const Entry& entry) const;
  // Only for a batch that the gate has not reached. Unless this server is surely the owner, the
  // rows are kept for the retention time.
  Status DeleteRowsOf(const Entry& entry);
  // That, and then the entry.
  Status Discard(const Entry& entry);

 private:
  Result<std::vector<sql::Record>> Shape();
  Status LoadOwnership();
  Status CheckOwnership(bool rebuilding);
  Failure LedgerDisagrees() const;
  Status CreateRecordTables();
  Status SaveAndCommit(sql::Transaction& transaction, Ledger target, std::span<const Entry> entries,
                       const Gate& gate);
  Status AddIndexes(const ColdDesign& design);
  Status ChangeCold(const Step& step, const std::string& statement);

  Site& site_;
  const Names names_;
  bool to_change_ = false;
  bool changing_ = false;  // To change, and not just in a plan.
  bool checks_renames_ = true;
  RunLock hot_lock_;
  RunLock cold_lock_;
  std::vector<sql::Record> shape_;
  sql::Table hot_;
  Gate gate_;
  sql::Connection* cold_server_ = nullptr;
  std::optional<sql::Table> cold_;
  std::optional<Ownership> ownership_;
};

}  // namespace coldbase::tiering

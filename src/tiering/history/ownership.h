// The cold side's record of which hot server owns a cold table, and how far that server has got.
//
// The gate and the ledger say which cold rows may be deleted, and they are on the hot server. A
// clone of that server, or the server itself restored from a backup, has an outdated copy of both,
// and would delete rows that exist nowhere else. So a run compares the hot server with this record
// before it changes a cold table, and advances the record after each hot commit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tiering/history/gate.h"
#include "tiering/history/ledger.h"
#include "tiering/history/server_identity.h"
#include "tiering/history/table_ids.h"

namespace coldbase::tiering {

class Ownership {
 public:
  // Reads the record, if there is one. A history from before records were kept has none.
  static Result<Ownership> Load(Site& site, const Names& names, std::int64_t archive_id);

  bool recorded() const { return record_.has_value(); }
  // Whether a second hot server can reach the cold table. Otherwise a copy of the server either has
  // its own copy of the store, or is kept out by the engine.
  bool reachable_by_others() const { return reachable_by_others_; }
  // Whether the record, when it was loaded, failed to show that this is the server that wrote it.
  bool unproven() const { return unproven_; }
  // The hot table's InnoDB ids at the last run. Empty if they are unknown, or another server's.
  TableIds table_ids() const;

  // Whether the hot server lacks something that the owner has committed.
  Result<bool> IsBehind(const Gate& gate) const;
  // False if the hot server is the owner, in the same place, and up to date.
  Result<bool> NeedsTakeover(const Gate& gate) const;
  // Refuses a server that is not the owner. With `rebuilding`, the owner may be behind, provided
  // that it is in the same place.
  Status Check(const Gate& gate, bool rebuilding = false) const;

  // Records this server and its position. The caller must have passed Check, or begun a takeover.
  Status Save(const Gate& gate);
  Status Save(const Gate& gate, TableIds ids);
  // Saves the record beside another table, whose database already has the ledger's entries.
  Status CopyTo(const Names& names, const Gate& gate, TableIds ids) const;
  Status Remove();

  // Between these two, Check refuses every server, so a takeover that is cut short must be rerun.
  Status BeginTakeover();
  Status FinishTakeover(const Gate& gate);

 private:
  struct Record {
    ServerIdentity server;
    std::int64_t last_batch = 0;
    std::int64_t last_entry = 0;  // Of those that are no longer open.
    std::string takeover;         // The subject of the latest takeover's ledger entry, if any.
    TableIds table_ids;
  };

  Ownership(Site& site, sql::Connection& cold, Names names, std::int64_t archive_id)
      : site_(&site), cold_(&cold), names_(std::move(names)), archive_id_(archive_id) {}

  Ledger ledger() const { return {site_->hot(), names_, archive_id_}; }
  Result<bool> KnowsLastTakeover() const;
  Status Write(Record record);

  Site* site_;
  sql::Connection* cold_;
  Names names_;
  std::int64_t archive_id_;
  ServerIdentity server_;
  bool reachable_by_others_ = false;
  bool unproven_ = false;
  std::optional<Record> record_;
};

// The advice for a hot server that does not agree with its cold table.
std::string TakeoverAdvice(const Names& names);

}  // namespace coldbase::tiering

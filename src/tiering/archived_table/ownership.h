// The cold side's record of which hot server owns a cold table, and how far that server has got.
//
// The watermark and the ledger decide which cold rows may be deleted, and both are on the hot
// server. A clone of that server, or the server itself after a restore from a backup, has an
// outdated copy of both, and would delete rows that exist nowhere else. So a run compares the hot
// server with this record before it changes a cold table, and advances the record after each hot
// commit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tiering/archived_table/ledger.h"
#include "tiering/archived_table/server_identity.h"
#include "tiering/archived_table/table_ids.h"
#include "tiering/archived_table/watermark.h"

namespace coldbase::tiering {

class Ownership {
 public:
  // Reads the record. An archive that an older release made has none until its next move.
  static Result<Ownership> Load(Servers& servers, const ArchiveNames& names,
                                std::int64_t archive_id);

  bool recorded() const { return record_.has_value(); }
  // Whether a second hot server can reach the cold table. Otherwise a copy of the server either has
  // its own copy of the store, or is kept out by the engine.
  bool reachable_by_others() const { return reachable_by_others_; }
  // Whether another hot server could be the owner: others can reach the cold table, and the record
  // as loaded did not name this server's host, port and data directory.
  bool unproven() const { return unproven_; }
  // Returns the hot table's InnoDB ids at the last run. The set is empty if they are unknown, or
  // were recorded by another server.
  TableIds table_ids() const;

  // Whether the hot server lacks something that the owner has committed.
  Result<bool> IsBehind(const Watermark& watermark) const;
  // Returns false if the hot server is the owner, has not changed its address, and is up to date.
  Result<bool> NeedsTakeover(const Watermark& watermark) const;
  // Refuses a server that is not the owner, or is behind. With `rebuilding`, being behind is
  // accepted unless unproven() holds, because the caller is about to repair the watermark or the
  // ledger.
  Status Check(const Watermark& watermark, bool rebuilding = false) const;

  // Records this server and its position. The caller must have passed Check, or begun a takeover.
  Status Save(const Watermark& watermark);
  Status Save(const Watermark& watermark, TableIds ids);
  // Saves the record under another table's name, for a relink. That table's database must already
  // have the ledger's entries.
  Status CopyTo(const ArchiveNames& names, const Watermark& watermark, TableIds ids) const;
  Status Remove();

  // BeginTakeover writes a random id to the record, and FinishTakeover adds the same id to the
  // ledger. Between the two, Check refuses every server, so a takeover that is cut short must be
  // run again.
  Status BeginTakeover();
  Status FinishTakeover(const Watermark& watermark);

 private:
  struct Record {
    ServerIdentity server;
    std::int64_t last_batch = 0;
    std::int64_t last_entry = 0;  // The last ledger entry that is no longer open.
    std::string takeover;         // The subject of the latest takeover's ledger entry, if any.
    TableIds table_ids;
  };

  Ownership(Servers& servers, sql::Connection& cold, ArchiveNames names, std::int64_t archive_id)
      : servers_(&servers), cold_(&cold), names_(std::move(names)), archive_id_(archive_id) {}

  Ledger ledger() const { return {servers_->hot(), names_, archive_id_}; }
  Result<bool> KnowsLastTakeover() const;
  Status Write(Record record);

  Servers* servers_;
  sql::Connection* cold_;
  ArchiveNames names_;
  std::int64_t archive_id_;
  ServerIdentity server_;
  bool reachable_by_others_ = false;
  bool unproven_ = false;
  std::optional<Record> record_;
};

// For a cold table on the hot server that is about to be dropped. The last record takes the table
// of records with it, because a dump with an HBASE table loads only on a server with the engine.
Status RemoveOwnershipRecord(Servers& servers, const ArchiveNames& names, std::int64_t archive_id);

// Returns the remedy for a hot server that does not agree with its cold table.
std::string TakeoverAdvice(const ArchiveNames& names);

}  // namespace coldbase::tiering

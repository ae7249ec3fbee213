// A hot table together with its archive: the cold table, the watermark and the ledger entries.
//
// moves/protocol.h tells how rows move between the two tables.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "sql_client/schema.h"
#include "tiering/archived_table/ledger.h"
#include "tiering/archived_table/ownership.h"
#include "tiering/archived_table/table_ids.h"
#include "tiering/archived_table/watermark.h"
#include "tiering/plan/policy.h"
#include "tiering/servers/locks.h"

namespace coldbase::tiering {

// The hot side (the table, the watermark and the ledger) is read by Open. The cold side is read
// later, by OpenCold, so that work which needs no cold server survives an outage. `servers` must
// outlive the object.
class ArchivedTable {
 public:
  // Reads the hot side. With `to_change`, it also checks the server and its replicas and, unless
  // this is a dry run, first waits for other runs to finish.
  static Result<std::unique_ptr<ArchivedTable>> Open(Servers& servers, const sql::TableName& name,
                                                     bool to_change);
  ArchivedTable(Servers& servers, const sql::TableName& name) : servers_(servers), names_(name) {}

  // Reads the watermark again. Open has read it once.
  Status ReadWatermark();
  // Reads the cold side, and refuses a cold table that belongs to another archive. If the table was
  // opened to change, this also refuses a hot server that is not the owner, or that has lost some
  // of its moves.
  Status OpenCold();
  // Like OpenCold, but accepts any cold table that this server owns, even if the watermark does not
  // match. It is for rebuilding the watermark or the ledger.
  Status FindCold();
  // Like OpenCold, but accepts any cold table that Coldbase created. It is for a takeover.
  Status FindColdOfAnyOwner();
  // Keeps OpenCold from refusing a table that seems to have been renamed.
  void IgnoreRenames() { checks_renames_ = false; }

  Servers& servers() { return servers_; }
  const ArchiveNames& names() const { return names_; }
  const sql::Table& hot() const { return hot_; }
  // The watermark is created before the first move. Until then the ledger has no entries.
  bool has_watermark() const { return watermark_.archive_id != 0; }
  const Watermark& watermark() const { return watermark_; }
  Ledger ledger() { return {servers_.hot(), names_, watermark_.archive_id}; }

  // Call OpenCold before any of these.
  bool has_cold() const { return cold_.has_value(); }
  const sql::Table& cold() const { return *cold_; }
  sql::Connection& cold_server() { return *cold_server_; }
  // Requires that the table was opened to change, and that it has a cold table.
  Ownership& ownership() { return *ownership_; }

  // Writes the hot server's latest batch and ledger entry to the ownership record on the cold
  // server. Call it after each hot commit that changes which cold rows are visible, and before
  // anything is deleted because of that commit.
  Status RecordPosition() { return ownership_->Save(watermark_); }
  // Like RecordPosition, and also records the hot table's InnoDB ids, by which a later run detects
  // a rename. It does nothing in a dry run.
  Status RecordOwner();

  // Creates the ledger, the watermark and the cold table if they are missing, and adds new columns
  // and indexes to an existing cold table. It does not create the views. `time_column` may be
  // empty.
  Status EnsureTables(const ColdDesign& design, const std::string& time_column);
  // Like EnsureTables, for the watermark and the ledger only.
  Status EnsureWatermark(const std::string& time_column);
  // Adds to the cold table the columns of `source` that it lacks. Refuses if the tables differ in
  // another way, or if the value of a new column in the cold rows is not known.
  Status AlignColdColumns(const sql::Table& source);
  // Refuses if the hot table's columns or engine have changed since Open. Inside a transaction it
  // also takes a metadata lock, which keeps them unchanged until the transaction ends.
  Status CheckUnaltered();
  // Refuses if the ledger or the cold table has batches above the watermark, which no reader would
  // see. No move may be unfinished.
  Status CheckNothingHidden();
  // Refuses if the cold table has a batch that is neither published nor that of an `unfinished`
  // move.
  Status CheckNoUnknownBatch(std::span<const LedgerEntry> unfinished);

  // Adds the entry to the ledger, under a number that no batch has had.
  Status OpenEntry(LedgerEntry& entry) { return ledger().Add(entry, watermark_.last_batch); }
  // Saves the entries and the watermark in the hot session's `transaction`, and commits it.
  Status Commit(sql::Transaction& transaction, std::span<const LedgerEntry> entries,
                const Watermark& watermark);
  // The commit point of a move to the cold table. Saves the entry, raises the watermark to its
  // batch, and commits the hot session's `transaction`.
  Status PublishBatch(sql::Transaction& transaction, const LedgerEntry& entry);
  // The same, in a transaction of its own.
  Status PublishBatch(const LedgerEntry& entry);
  // Saves the entries and the watermark for a repair, even if the old watermark is lost or belongs
  // to another cold table. watermark() keeps returning the old value.
  Status Overwrite(std::span<const LedgerEntry> entries, const Watermark& watermark);

  static KeyRange MakeKeyRange(const sql::Column& column, std::string low, std::string high);
  // Returns an SQL condition for the key ranges that hold these entries' rows, which lets a query
  // use an index of the cold table. Returns TRUE if a range is unknown or there are too many.
  std::string KeyRangesOf(std::span<const LedgerEntry> entries) const;
  // Returns an SQL condition for the cold rows of the entry's batch.
  std::string RowsOf(const LedgerEntry& entry) const;
  // Returns an SQL condition for the cold rows that belong neither to a published batch nor to an
  // `unfinished` move. Rows that are marked for removal are included unless `marks_are_known`.
  std::string UnknownBatches(bool marks_are_known, std::span<const LedgerEntry> unfinished) const;
  // Deletes the cold rows of a batch that was never published, and refuses any other batch. Unless
  // this server is certainly the owner, a copy of the rows is kept for hbase_drop_retention.
  Status DeleteRowsOf(const LedgerEntry& entry);
  // Does DeleteRowsOf, and then removes the entry from the ledger.
  Status DiscardBatch(const LedgerEntry& entry);

 private:
  Result<std::vector<sql::Record>> ReadDefinition();
  Status LoadCatalog();
  Status LoadOwnership();
  Status CheckOwnership(bool rebuilding);
  Failure LedgerDisagrees() const;
  Status CreateRecordTables();
  Status SaveAndCommit(sql::Transaction& transaction, Ledger target,
                       std::span<const LedgerEntry> entries, const Watermark& watermark);
  Status AddIndexes(const ColdDesign& design);
  Status AlterColdTable(const Step& step, const std::string& statement);

  Servers& servers_;
  const ArchiveNames names_;
  bool to_change_ = false;
  bool changing_ = false;  // Opened to change, and this is not a dry run.
  bool checks_renames_ = true;
  RunLock hot_lock_;
  RunLock cold_lock_;
  std::vector<sql::Record> definition_;
  sql::Table hot_;
  Watermark watermark_;
  sql::Connection* cold_server_ = nullptr;
  std::optional<sql::Table> cold_;
  std::optional<Ownership> ownership_;
  std::optional<InnoDbCatalog> catalog_;
};

}  // namespace coldbase::tiering

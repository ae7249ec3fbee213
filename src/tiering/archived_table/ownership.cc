#include "tiering/archived_table/ownership.h"

#include <fmt/core.h>

#include "base/random.h"
#include "tiering/servers/locks.h"

namespace coldbase::tiering {
namespace {

constexpr std::string_view kOwnersDefinition = R"((
  archive_id BIGINT NOT NULL PRIMARY KEY,
  data_id TEXT NOT NULL,
  host TEXT NOT NULL,
  port TEXT NOT NULL,
  directory BLOB NOT NULL,
  last_batch BIGINT NOT NULL,
  last_entry BIGINT NOT NULL,
  takeover TEXT NOT NULL,
  table_ids MEDIUMTEXT NOT NULL
) ENGINE=HBASE LAYOUT=PACKED CHARACTER SET utf8mb4 COMMENT 'coldbase owners 1')";

}  // namespace

std::string TakeoverAdvice(const ArchiveNames& names) {
  return fmt::format(
      "if this server is the one in production, as after a failover, a move or a restore, run "
      "`coldbase takeover {} --execute`, which loses no row; if it is a copy, do not move rows "
      "from it",
      names.hot.Shown());
}

Status RemoveOwnershipRecord(Servers& servers, const ArchiveNames& names, std::int64_t archive_id) {
  sql::Connection& server = servers.hot();
  const std::string owners = names.owners.Quoted();
  CB_ASSIGN(const bool exists, sql::Exists(server, names.owners));
  if (!exists) return {};
  // The lock keeps another table's first record from arriving between the check and the DROP.
  const Status removed = WithTablesLocked(servers, {names.owners}, [&](Deadline /*end*/) -> Status {
    CB_ASSIGN(
        const bool has_others,
        server.HasRows(fmt::format("SELECT 1 FROM {} WHERE archive_id <> {}", owners, archive_id)));
    return server.Run(has_others
                          ? fmt::format("DELETE FROM {} WHERE archive_id = {}", owners, archive_id)
                          : "DROP TABLE " + owners);
  });
  return removed.Is(ErrorCode::kNoSuchTable) ? Status() : removed;
}

Result<Ownership> Ownership::Load(Servers& servers, const ArchiveNames& names,
                                  std::int64_t archive_id) {
  CB_ASSIGN(sql::Connection* const cold, servers.Cold());
  Ownership ownership(servers, *cold, names, archive_id);
  CB_ASSIGN(ownership.server_, ServerIdentity::Of(servers.hot(), names));
  CB_ASSIGN(const bool shared, cold->Number("SELECT @@hbase_shared"));
  ownership.reachable_by_others_ = shared || servers.two_servers();
  const auto records = cold->Query(
      fmt::format("SELECT data_id, host, port, directory, last_batch, last_entry, takeover, "
                  "table_ids FROM {} WHERE archive_id = {}",
                  names.owners.Quoted(), archive_id));
  if (!records && !records.Is(ErrorCode::kNoSuchTable))
    return WithContext(names.owners.Shown(), records.error());
  if (records && !records->empty()) {
    const sql::Record& row = records->front();
    ownership.record_ = {{row.Text(0), row.Text(1), row.Text(2), row.Text(3)},
                         row.Number(4),
                         row.Number(5),
                         row.Text(6),
                         ParseIds(row.Text(7))};
  }
  ownership.unproven_ =
      ownership.reachable_by_others_ &&
      !(ownership.record_ && ownership.server_.SamePlace(ownership.record_->server));
  return ownership;
}

TableIds Ownership::table_ids() const {
  return record_ && record_->server.data_id == server_.data_id ? record_->table_ids : TableIds();
}

Result<bool> Ownership::IsBehind(const Watermark& watermark) const {
  if (!record_) return false;
  CB_ASSIGN(const std::int64_t last_entry, ledger().LastCommittedEntry());
  return watermark.last_batch < record_->last_batch || last_entry < record_->last_entry;
}

// Two servers can reach the same batch and entry numbers by different moves. Only the server that
// made the last takeover has that takeover's random id in its ledger.
Result<bool> Ownership::KnowsLastTakeover() const {
  if (!record_ || record_->takeover.empty()) return true;
  CB_ASSIGN(const auto entries, ledger().Select("kind = 'takeover' AND subject = " +
                                                sql::QuoteText(record_->takeover)));
  return !entries.empty();
}

Result<bool> Ownership::NeedsTakeover(const Watermark& watermark) const {
  CB_ASSIGN(const bool behind, IsBehind(watermark));
  CB_ASSIGN(const bool knows_takeover, KnowsLastTakeover());
  return behind || !knows_takeover || unproven_;
}

Status Ownership::Check(const Watermark& watermark, bool rebuilding) const {
  if (!record_) return {};
  const auto refuse = [&](const std::string& reason) {
    return Refuse(fmt::format("{} {}; {}", names_.cold.Shown(), reason, TakeoverAdvice(names_)));
  };
  if (reachable_by_others_ && server_.IsNot(record_->server)) {
    return refuse(fmt::format("belongs to the hot server {}, and this is another, or a copy of it",
                              record_->server.Shown()));
  }
  if (rebuilding && !unproven_) return {};
  CB_ASSIGN(const bool behind, IsBehind(watermark));
  if (behind) {
    return refuse(fmt::format(
        "has had moves from {}, up to ledger entry {}, that this hot server does not know, so the "
        "server has gone back in time, or a copy of it has moved rows",
        record_->server.Shown(), record_->last_entry));
  }
  CB_ASSIGN(const bool knows_takeover, KnowsLastTakeover());
  if (knows_takeover) return {};
  return refuse(fmt::format("was taken over by {}, and this hot server has no record of that",
                            record_->server.Shown()));
}

Status Ownership::Write(Record record) {
  using sql::QuoteText;
  const ServerIdentity& server = record.server;
  const std::string create =
      fmt::format("CREATE TABLE IF NOT EXISTS {} {}", names_.owners.Quoted(), kOwnersDefinition);
  const std::string replace = fmt::format(
      "SET STATEMENT hbase_commit_to_blocks = OFF FOR REPLACE INTO {} VALUES ({}, {}, {}, {}, "
      "_binary{}, {}, {}, {}, {})",
      names_.owners.Quoted(), archive_id_, QuoteText(server.data_id), QuoteText(server.host),
      QuoteText(server.port), QuoteText(server.directory), record.last_batch, record.last_entry,
      QuoteText(record.takeover), QuoteText(FormatIds(record.table_ids)));
  if (!record_) {
    CB_TRY(cold_->Run(create));
    if (reachable_by_others_) CB_TRY(WaitUntilCopiesDiffer(servers_->hot(), names_));
  }
  Status written = cold_->Run(replace);
  // Until the table has this row, the conversion of another table may find it empty and drop it.
  while (!record_ && written.Is(ErrorCode::kNoSuchTable)) {
    CB_TRY(cold_->Run(create));
    written = cold_->Run(replace);
  }
  CB_TRY(Status(written));
  record_ = std::move(record);
  return {};
}

Status Ownership::Save(const Watermark& watermark) { return Save(watermark, table_ids()); }

Status Ownership::Save(const Watermark& watermark, TableIds ids) {
  CB_ASSIGN(const std::int64_t last_entry, ledger().LastCommittedEntry());
  if (record_ && record_->server == server_ && record_->last_batch == watermark.last_batch &&
      record_->last_entry == last_entry && record_->table_ids == ids) {
    return {};
  }
  // If a crash undid the hot commit, the server would be behind the record and would need a
  // takeover. Flushing the log prevents that. A takeover loses no rows, so an account that may not
  // flush the log goes on regardless.
  static_cast<void>(FlushLog(servers_->hot()));
  return Write({server_, watermark.last_batch, last_entry, record_ ? record_->takeover : "",
                std::move(ids)});
}

Status Ownership::CopyTo(const ArchiveNames& names, const Watermark& watermark,
                         TableIds ids) const {
  CB_ASSIGN(Ownership copy, Load(*servers_, names, archive_id_));
  CB_ASSIGN(const std::int64_t last_entry, ledger().LastCommittedEntry());
  return copy.Write({copy.server_, watermark.last_batch, last_entry,
                     record_ ? record_->takeover : "", std::move(ids)});
}

Status Ownership::Remove() {
  if (!record_) return {};
  record_.reset();
  return cold_->Run(
      fmt::format("DELETE FROM {} WHERE archive_id = {}", names_.owners.Quoted(), archive_id_));
}

Status Ownership::BeginTakeover() {
  Record record = record_.value_or(Record());
  record.table_ids = table_ids();
  record.server = server_;
  record.takeover = fmt::format("{:016x}", RandomId());
  return Write(std::move(record));
}

Status Ownership::FinishTakeover(const Watermark& watermark) {
  LedgerEntry entry{.kind = std::string(kinds::kTakeover),
                    .state = std::string(states::kDone),
                    .subject = record_->takeover};
  CB_TRY(ledger().Add(entry, watermark.last_batch));
  return Save(watermark);
}

}  // namespace coldbase::tiering

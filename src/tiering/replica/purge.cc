#include "tiering/replica/purge.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "tiering/archived_table/partitioning.h"
#include "tiering/archived_table/renames.h"
#include "tiering/archived_table/table_checksums.h"
#include "tiering/moves/partitions.h"
#include "tiering/replica/verifier.h"

namespace coldbase::tiering {
namespace {

// Verifies the rows of `source`, and returns the checksum of those that the replica has.
Result<Checksum> ChecksumVerifiedRows(ArchivedTable& archived, ReplicaVerifier& verifier,
                                      const std::string& source) {
  Checksum verified;
  CB_TRY(verifier.ForEachVerifiedChunk(
      archived.servers().hot(), source, "TRUE", [&](const ReplicaVerifier::Rows& rows) {
        for (const ReplicaVerifier::HashedRow& row : rows) verified += row.hash;
        archived.servers().observer().Progress("comparing", verified.rows, 0);
        return Status();
      }));
  return verified;
}

// Step 3. `verified` is the checksum from step 1, or empty after a crash.
Result<std::int64_t> VerifyAndDropStage(ArchivedTable& archived, ReplicaVerifier& verifier,
                                        Checksum verified) {
  Servers& servers = archived.servers();
  const sql::TableName& stage = archived.names().stage;
  Checksummer staged(verifier.columns());
  CB_TRY(ChecksumRows(servers.hot(), stage.Quoted(), staged));
  if (staged.checksum() != verified) {
    CB_ASSIGN(verified, ChecksumVerifiedRows(archived, verifier, stage.Quoted()));
  }
  if (staged.checksum() != verified)
    return Refuse(stage.Shown() + " is being changed; stop that, and run again");
  CrashPoint("compared");
  CB_TRY(RunDdl(servers, servers.hot(), stage, "DROP TABLE " + stage.Quoted()));
  return verified.rows;
}

// Deletes the verified rows that are unchanged and that nobody else has locked. The replica is not
// queried here, so a slow replica never prolongs a row lock.
Result<std::size_t> DeleteVerifiedRows(ArchivedTable& archived, ReplicaVerifier& verifier,
                                       const RowFilter& filter,
                                       const ReplicaVerifier::Rows& verified) {
  sql::Connection& hot = archived.servers().hot();
  const std::string table = archived.names().hot.Quoted();
  const std::string by_key =
      fmt::format("{} FORCE INDEX ({}) WHERE ", table, sql::QuoteName(archived.hot().key()->name));
  sql::Transaction transaction(hot);
  const IdleLimit idle_limit(archived.servers());
  CB_TRY(transaction.Begin());
  CB_TRY(archived.CheckUnaltered());
  CB_ASSIGN(auto locked,
            verifier.Read(hot, by_key + verifier.OneOf(verified) + " FOR UPDATE SKIP LOCKED"));
  ReplicaVerifier::Rows rows = ReplicaVerifier::TakeMatching(locked, verified);
  if (!rows.empty() && !filter.referenced.empty()) {
    CB_ASSIGN(rows,
              verifier.Read(hot, by_key + verifier.OneOf(rows) + " AND NOT " + filter.referenced));
  }
  if (rows.empty()) return 0;
  // With foreign_key_checks off, the DELETE cannot cascade to another table.
  CB_TRY(hot.Run(fmt::format("SET STATEMENT foreign_key_checks = 0 FOR DELETE {} FROM {}{}", table,
                             by_key, verifier.OneOf(rows))));
  if (hot.affected_rows() != rows.size())
    return Fail(ErrorCode::kInternal, "other rows matched the keys, so none was deleted");
  CrashPoint("deleted");
  CB_TRY(transaction.Commit());
  return rows.size();
}

}  // namespace

Status PrepareToPurge(ArchivedTable& archived) {
  Servers& servers = archived.servers();
  CB_ASSIGN(ReplicaVerifier verifier, ReplicaVerifier::Of(archived));
  CB_ASSIGN(const auto unfinished, archived.ledger().Unfinished());
  if (!unfinished.empty())
    return Refuse(
        "a move to the cold table was cut short; finish it with a policy without `history`");
  // skip_replication tells the history replica that what follows is a purge, and not the
  // application's doing.
  CB_TRY(servers.hot().Run("SET skip_replication = ON"));
  const sql::TableName& stage = archived.names().stage;
  CB_ASSIGN(const bool staged, sql::Exists(servers.hot(), stage));
  if (!staged) return {};
  return servers.RunMoveStep({"finish", stage.table, "finish the partition in " + stage.Shown()},
                             [&]() -> Result<std::int64_t> {
                               CB_TRY(RepinAutoIncrement(archived));
                               return VerifyAndDropStage(archived, verifier, {});
                             });
}

Result<std::int64_t> PurgePartition(ArchivedTable& archived, const std::string& partition) {
  Servers& servers = archived.servers();
  const ArchiveNames& names = archived.names();
  CB_ASSIGN(const bool was_empty, DropEmptyPartition(archived, partition));
  if (was_empty) return 0;
  CB_TRY(CheckNoOnlineSchemaChange(servers.hot(), names.hot));
  CB_ASSIGN(ReplicaVerifier verifier, ReplicaVerifier::Of(archived));
  CB_ASSIGN(const Checksum verified,
            ChecksumVerifiedRows(archived, verifier, PartitionSource(archived, partition)));
  CB_TRY(archived.CheckUnaltered());
  CB_TRY(RunDdl(servers, servers.hot(), names.hot,
                fmt::format("CREATE TABLE {} LIKE {}", names.stage.Quoted(), names.hot.Quoted())));
  CrashPoint("stage-made");
  CB_TRY(
      servers.hot().Run(fmt::format("ALTER TABLE {} REMOVE PARTITIONING", names.stage.Quoted())));
  const Result<bool> detached = DetachPartition(archived, partition);
  CrashPoint("frozen");
  CB_TRY(archived.CheckUnaltered());
  Result<std::int64_t> rows = VerifyAndDropStage(archived, verifier, verified);
  if (!detached) return Fail(detached.error());
  if (*detached) return rows;
  // The server refused to exchange the partition, so its rows are purged one by one.
  CB_ASSIGN(const ArchiveResult moved, PurgeRows(archived, {.partition = partition}));
  CB_ASSIGN(const bool dropped, DropEmptyPartition(archived, partition));
  if (dropped) return moved.rows;
  return Fail(ErrorCode::kLockTimeout, "the application keeps writing to it; run again later");
}

Result<ArchiveResult> PurgeRows(ArchivedTable& archived, const RowChoice& choice) {
  Servers& servers = archived.servers();
  CB_ASSIGN(const RowFilter filter, RowFilter::Of(archived, choice.condition));
  CB_TRY(CheckArchivable(archived, filter));
  CB_ASSIGN(ReplicaVerifier verifier, ReplicaVerifier::Of(archived));
  const std::string source = choice.partition.empty() ? archived.names().hot.Quoted()
                                                      : PartitionSource(archived, choice.partition);
  ArchiveResult done;
  const auto remove = [&](const ReplicaVerifier::Rows& verified) -> Status {
    CB_ASSIGN(const std::size_t rows, DeleteVerifiedRows(archived, verifier, filter, verified));
    done.rows += rows;
    done.busy_rows += verified.size() - rows;
    servers.observer().Progress("archiving", done.rows, choice.expected_rows);
    return {};
  };
  CB_TRY(verifier.ForEachVerifiedChunk(servers.reader(), source, filter.MovableRows(), remove));
  return done;
}

}  // namespace coldbase::tiering

#include "tiering/verify.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tiering/accept.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/table_checksums.h"
#include "tiering/audit.h"
#include "tiering/due.h"
#include "tiering/moves/stage.h"
#include "tiering/moves/whole_table.h"
#include "tiering/tiered/mark.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMaxListedDifferences = 10;

std::string RestoreOrAcceptAdvice(const sql::TableName& table) {
  return fmt::format(
      "restore the cold rows from a backup or, if the change was meant, record it with `coldbase "
      "verify {} --accept --execute`",
      table.Shown());
}

Failure MismatchError(std::vector<std::string> differences, std::string_view remedy) {
  if (const std::size_t count = differences.size(); count > kMaxListedDifferences) {
    differences.resize(kMaxListedDifferences);
    differences.push_back(fmt::format("and {} more", count - kMaxListedDifferences));
  }
  return Fail(ErrorCode::kCorrupt, fmt::format("{}; {}", Join(differences, "; "), remedy));
}

// Whether the hot server has lost moves that the cold table has, as it does when it is restored
// from an older backup. Such a restore takes the watermark and the ledger back together. So if the
// ledger lacks the watermark's last batch, the ledger is damaged instead, and the result is false.
Result<bool> HasGoneBackInTime(ArchivedTable& archived, const Audit& audit) {
  const Watermark& watermark = archived.watermark();
  if (audit.last_batch > watermark.last_batch) return true;
  CB_ASSIGN(const std::int64_t last_batch,
            archived.ledger().Total("MAX(entry)", kPublishedBatches));
  if (last_batch < watermark.last_batch) return false;
  CB_ASSIGN(const Ownership ownership,
            Ownership::Load(archived.servers(), archived.names(), watermark.archive_id));
  return ownership.IsBehind(watermark);
}

// Reports the rows that a takeover left in its side table. Neither the watermark nor the ledger
// knows of them, so the comparison would not mention them.
Status NoteUnmatchedRows(ArchivedTable& archived) {
  const ArchiveNames& names = archived.names();
  CB_ASSIGN(const bool exists, sql::Exists(archived.cold_server(), names.unmatched));
  if (!exists) return {};
  CB_ASSIGN(const std::int64_t rows,
            archived.cold_server().Number("SELECT COUNT(*) FROM " + names.unmatched.Quoted()));
  if (rows == 0) return {};
  archived.servers().observer().Note(
      fmt::format("a takeover left {0} in {1}, where no query sees them; `coldbase reinstate {2} "
                  "--from {1} --execute` "
                  "puts back those whose key is free, and the others must be compared by hand",
                  FormatCount(rows, "row"), names.unmatched.Shown(), names.hot.Shown()));
  return {};
}

Status VerifyArchivedTable(ArchivedTable& archived) {
  Observer& observer = archived.servers().observer();
  CB_TRY(archived.OpenCold());
  if (!archived.has_cold()) {
    observer.Note("nothing has been moved yet");
    return {};
  }
  CB_TRY(CheckBlocks(archived.cold_server(), archived.names().cold));
  CB_ASSIGN(const auto unfinished, archived.ledger().Unfinished());
  // The rows that an unfinished move has copied are left out, because the ledger does not count
  // them yet. Any other row above the watermark is reported as a difference.
  std::string condition = fmt::format("{} + 0 >= {}", kBatch, archived.watermark().first_batch);
  for (const LedgerEntry& entry : unfinished) {
    CB_ASSIGN(const bool staged, IsStaged(archived, entry));
    if (ExpectsStagedRows(entry) && !staged) return StageLost(archived, entry);
    observer.Note("a move is unfinished; to finish it, repeat the command that began it");
    if (entry.state == states::kOpen)
      condition += fmt::format(" AND {} <> {}", kBatch, entry.number);
  }
  CB_ASSIGN(Audit audit, AuditColdRows(archived, archived.ledger(), condition));
  if (audit.last_batch > archived.watermark().last_batch) {
    audit.differences.push_back(fmt::format("{} hides the batches after {}",
                                            archived.names().watermark.Shown(),
                                            archived.watermark().last_batch));
  }
  if (!audit.differences.empty()) {
    CB_ASSIGN(const bool behind, HasGoneBackInTime(archived, audit));
    if (!behind)
      return MismatchError(std::move(audit.differences),
                           RestoreOrAcceptAdvice(archived.names().hot));
    return MismatchError(
        std::move(audit.differences),
        "the hot server has gone back in time, or is a copy; " + TakeoverAdvice(archived.names()));
  }
  observer.StepDone(VerifiedStep(archived.names().cold, audit.rows));
  return {};
}

Status VerifyTable(Servers& servers, const sql::TableName& name, WholeTable& table, bool accept) {
  CB_ASSIGN(auto move, table.CompletedMove());
  CB_TRY(CheckBlocks(servers.hot(), name));
  if (!move) {
    return Fail(ErrorCode::kMissing, name.Shown() +
                                         " has sound blocks, but `coldbase rotate` did not move "
                                         "it, so no ledger says what it should hold");
  }
  CB_ASSIGN(const sql::Table found, sql::Describe(servers.hot(), name));
  Checksummer checksummer(DigestColumns(found, *move).value_or(StoredColumns(found, found)));
  CB_TRY(ChecksumRows(servers.hot(), name.Quoted(), checksummer));
  if (checksummer.checksum() == move->cold) {
    servers.observer().StepDone(VerifiedStep(name, move->cold.rows));
    return {};
  }
  const std::vector differences{Difference(*move, checksummer.checksum())};
  if (!accept)
    return WithContext(name.Shown(),
                       MismatchError(differences, RestoreOrAcceptAdvice(name)).value());
  servers.observer().Note(name.Shown() + ": " +
                          ExplainDifference(found, *move, checksummer.checksum()));
  move->Record(checksummer);
  return servers.RunStep(AcceptedStep(name, differences),
                         [&] { return table.ledger().Save(*move); });
}

// The engine keeps the checksum of the cold rows, and CHECK TABLE compares them with it.
Status VerifyTieredTable(Servers& servers, const sql::TableName& name, bool accept) {
  if (accept) {
    return Fail(ErrorCode::kUnsupported,
                "a tiered table has no ledger, and changes to its rows need no accepting; leave "
                "out --accept");
  }
  CB_TRY(CheckHasNoArchive(servers.hot(), name));
  CB_TRY(CheckBlocks(servers.hot(), name));
  CB_ASSIGN(const auto status, TierStatus::Read(servers.hot(), name));
  servers.observer().StepDone(VerifiedStep(name, status.value_or(TierStatus()).cold_rows));
  return {};
}

Status VerifyTables(Servers& servers, const TablePolicy& policy, bool accept) {
  CB_ASSIGN(const auto periods, PeriodTablesOf(servers, policy));
  for (const PeriodTable& period : periods) {
    CB_ASSIGN(const auto table, WholeTable::Open(servers, period.name, /*to_change=*/false));
    if (!table->is_cold()) continue;
    const Status verified = VerifyTable(servers, period.name, *table, accept);
    if (verified.Is(ErrorCode::kMissing)) {
      servers.observer().Note(verified.error().message);
    } else if (verified.Is(ErrorCode::kCorrupt)) {
      servers.observer().Failed(verified.error());
    } else if (!verified) {
      return verified;
    }
  }
  return {};
}

}  // namespace

Status Verify(Servers& servers, const TablePolicy& policy, bool accept) {
  if (policy.names_periods) return VerifyTables(servers, policy, accept);
  RunLock lock;
  CB_TRY(lock.Take(servers, servers.hot(), policy.name));
  CB_ASSIGN(const bool tiered, IsTiered(servers.hot(), policy.name));
  if (tiered) return VerifyTieredTable(servers, policy.name, accept);
  if (!servers.two_servers()) {
    CB_ASSIGN(const auto table, WholeTable::Open(servers, policy.name, /*to_change=*/false));
    if (table->is_cold()) return VerifyTable(servers, policy.name, *table, accept);
  }
  CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, policy.name, accept));
  CB_TRY(accept ? Accept(*archived) : VerifyArchivedTable(*archived));
  return archived->has_cold() ? NoteUnmatchedRows(*archived) : Status();
}

}  // namespace coldbase::tiering

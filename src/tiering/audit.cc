#include "tiering/audit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/table_checksums.h"

namespace coldbase::tiering {

Result<Audit> AuditColdRows(ArchivedTable& archived, const Ledger& ledger,
                            const std::string& condition) {
  CB_ASSIGN(std::vector<LedgerEntry> batches, ledger.Select(kPublishedBatches));
  CB_ASSIGN(auto checksums, ChecksumBatches(archived, batches, condition, "verifying"));
  std::map<std::int64_t, Checksum> unknown = checksums;
  for (const LedgerEntry& batch : batches) unknown.erase(batch.number);
  for (const auto& [number, checksum] : unknown) {
    batches.push_back(
        {.number = number, .kind = std::string(kinds::kRows), .state = std::string(states::kDone)});
  }
  Audit audit;
  for (LedgerEntry& batch : batches) {
    const Checksum& found = checksums[batch.number];
    audit.rows += found.rows;
    audit.last_batch = std::max(audit.last_batch, batch.number);
    const bool columns_gone = !DigestColumns(archived.cold(), batch);
    const std::string all_columns = sql::NameList(StoredColumns(archived.cold(), archived.cold()));
    if (found == batch.cold) {
      // The checksum matches although a covered column is gone, so the column was only renamed. The
      // entry gets the new name, because a column that is added later could take the old one.
      if (columns_gone && found.rows > 0) audit.corrected.emplace_back(batch).columns = all_columns;
      continue;
    }
    audit.differences.push_back(Difference(batch, found));
    audit.details.push_back(ExplainDifference(archived.cold(), batch, found));
    if (columns_gone) batch.columns = all_columns;
    batch.cold = found;
    batch.key_range = {};
    batch.oldest.reset();
    audit.corrected.push_back(std::move(batch));
  }
  return audit;
}

std::string Difference(const LedgerEntry& entry, const Checksum& found) {
  std::string what = fmt::format("batch {}", entry.number);
  if (!entry.partition.empty()) what += fmt::format(" (partition {})", entry.partition);
  if (entry.kind == kinds::kTable) what = "the table";
  if (found.rows == entry.cold.rows) return what + " has other contents than were moved";
  return fmt::format("{} has {}, not {}", what, FormatCount(found.rows, "row"),
                     FormatNumber(entry.cold.rows));
}

std::string ExplainDifference(const sql::Table& table, const LedgerEntry& entry,
                              const Checksum& found) {
  std::string text = Difference(entry, found);
  if (!entry.subject.empty())
    text += fmt::format("; it was moved by the condition {}", entry.subject);
  const sql::Column* key = table.Find(entry.key_range.column);
  if (key != nullptr && key->kind != sql::Kind::kBytes && key->kind != sql::Kind::kText) {
    text += fmt::format("; its rows had {} from {} to {}", sql::QuoteName(key->name),
                        sql::Literal(*key, entry.key_range.low),
                        sql::Literal(*key, entry.key_range.high));
  }
  if (found.rows == 0) return text;
  if (entry.columns.empty())
    return text + "; the ledger has no checksum to compare these rows with";
  if (!DigestColumns(table, entry)) {
    return text +
           "; a column that its checksum covered is gone, so other changes to its rows "
           "cannot be seen, and are accepted too";
  }
  if (found.rows == entry.cold.rows) {
    return text + fmt::format("; its one checksum cannot tell which or how many of the {} changed",
                              FormatCount(found.rows, "row"));
  }
  return text + fmt::format(
                    "; its one checksum cannot tell whether any of the {} there now changed "
                    "as well, so any such change is accepted too",
                    FormatCount(found.rows, "row"));
}

Status CheckBlocks(sql::Connection& server, const sql::TableName& table) {
  CB_ASSIGN(const auto lines, server.Query("CHECK TABLE " + table.Quoted()));
  if (!lines.empty() && lines.back().Text(3) == "OK") return {};
  return Fail(ErrorCode::kCorrupt,
              fmt::format("CHECK TABLE {} says: {}", table.Shown(),
                          Join(lines, "; ", [](const sql::Record& line) { return line.Text(3); })));
}

Step VerifiedStep(const sql::TableName& table, std::uint64_t rows) {
  return {"verify", table.Shown(), "verify " + table.Shown(), rows};
}

Step AcceptedStep(const sql::TableName& table, const std::vector<std::string>& differences) {
  return {"accept", table.Shown(),
          fmt::format("record in the ledger that {}", Join(differences, "; "))};
}

}  // namespace coldbase::tiering

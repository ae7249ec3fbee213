#include "tiering/audit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sql/values.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/survey.h"

namespace coldbase::tiering {

Result<Audit> Examine(History& history, const Ledger& ledger, const std::string& condition) {
  CB_ASSIGN(std::vector<Entry> batches, ledger.Select(kBatches));
  CB_ASSIGN(auto tallies, Survey(history, batches, condition, "verifying"));
  std::map<std::int64_t, Tally> unknown = tallies;
  for (const Entry& batch : batches) unknown.erase(batch.number);
  for (const auto& [number, tally] : unknown) {
    batches.push_back(
        {.number = number, .kind = std::string(kinds::kRows), .state = std::string(states::kDone)});
  }
  Audit audit;
  for (Entry& batch : batches) {
    const Tally& found = tallies[batch.number];
    audit.rows += found.rows;
    audit.last_batch = std::max(audit.last_batch, batch.number);
    if (found == batch.cold) continue;
    audit.differences.push_back(Difference(batch, found));
    if (!DigestColumns(history.cold(), batch)) {
      batch.columns = sql::NameList(StoredColumns(history.cold(), history.cold()));
    }
    batch.cold = found;
    batch.reach = {};
    batch.oldest.reset();
    audit.corrected.push_back(std::move(batch));
  }
  return audit;
}

std::string Difference(const Entry& entry, const Tally& found) {
  std::string what = fmt::format("batch {}", entry.number);
  if (!entry.partition.empty()) what += fmt::format(" (partition {})", entry.partition);
  if (entry.kind == kinds::kTable) what = "the table";
  if (found.rows == entry.cold.rows) return what + " has other contents than were moved";
  return fmt::format("{} has {}, not {}", what, Counted(found.rows, "row"), entry.cold.rows);
}

Step Verified(const sql::TableName& table, std::uint64_t rows) {
  return {"verify", table.Shown(), "verify " + table.Shown(), rows};
}

Step Accepted(const sql::TableName& table, const std::vector<std::string>& differences) {
  return {"accept", table.Shown(),
          fmt::format("record in the ledger that {}", Join(differences, "; "))};
}

}  // namespace coldbase::tiering

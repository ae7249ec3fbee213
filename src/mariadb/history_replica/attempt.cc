#include "mariadb/history_replica/attempt.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/crash_point.h"
#include "base/durable_file.h"
#include "mariadb/statement_end.h"

namespace coldbase::mariadb {
namespace {

// Each domain runs one DDL statement at a time.
std::filesystem::path AttemptFile(const THD* thd) {
  return std::filesystem::path(mysql_real_data_home) /
         fmt::format("coldbase.history-{}", thd->rgi_slave->current_gtid.domain_id);
}

std::string AttemptHeading(const THD* thd) {
  const rpl_gtid& gtid = thd->rgi_slave->current_gtid;
  return fmt::format("{}-{} {} {}\n", gtid.server_id, gtid.seq_no, thd->query_length(),
                     std::string_view(thd->query(), thd->query_length()));
}

// Each definition has a version that no other has.
Result<std::string> AttemptText(const THD* thd, std::span<const LocalName> tables) {
  std::string text = AttemptHeading(thd);
  for (const LocalName& table : tables) {
    CB_ASSIGN(const std::string definition, table.Definition());
    text += fmt::format("{}\n{}", definition.size(), definition);
  }
  return text;
}

// After a failure, what the operator then does to the tables must not pass for the statement's
// work.
void EndAttempt(const THD* thd) {
  if (thd->is_error()) {
    std::error_code ignored;
    std::filesystem::remove(AttemptFile(thd), ignored);
  } else {
    CrashPoint("ddl-replicated");
  }
}

}  // namespace

Result<bool> WasApplied(THD* thd, std::span<const LocalName> tables) {
  CB_ASSIGN(const auto noted, ReadWholeFile(AttemptFile(thd)));
  if (!noted || !noted->starts_with(AttemptHeading(thd))) return false;
  CB_ASSIGN(const std::string now, AttemptText(thd, tables));
  return now != *noted;
}

Status NoteAttempt(THD* thd, std::span<const LocalName> tables) {
  CB_ASSIGN(const std::string text, AttemptText(thd, tables));
  if (!AtStatementEnd(thd, [thd] { EndAttempt(thd); })) throw std::bad_alloc();
  return ReplacePlainFile(AttemptFile(thd), text);
}

}  // namespace coldbase::mariadb

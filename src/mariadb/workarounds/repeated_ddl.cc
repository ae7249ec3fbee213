#include "mariadb/workarounds/repeated_ddl.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/crash_point.h"
#include "base/durable_file.h"
#include "mariadb/workarounds/statement_end.h"

namespace coldbase::mariadb {
namespace {

// A replication domain runs one DDL statement at a time, so one file for each domain is enough.
std::filesystem::path AttemptFile(const THD* thd) {
  return std::filesystem::path(mysql_real_data_home) /
         fmt::format("coldbase.history-{}", thd->rgi_slave->current_gtid.domain_id);
}

std::string AttemptHeading(const THD* thd) {
  const rpl_gtid& gtid = thd->rgi_slave->current_gtid;
  return fmt::format("{}-{} {} {}\n", gtid.server_id, gtid.seq_no, thd->query_length(),
                     std::string_view(thd->query(), thd->query_length()));
}

std::string AttemptText(const THD* thd, std::span<const std::string> definitions) {
  std::string text = AttemptHeading(thd);
  for (const std::string& definition : definitions)
    text += fmt::format("{}\n{}", definition.size(), definition);
  return text;
}

// When the statement fails, the operator may change its tables by hand and start replication again.
// That change must not be taken for the statement's own, so the record is removed.
void EndAttempt(const THD* thd) {
  if (thd->is_error()) {
    std::error_code ignored;
    std::filesystem::remove(AttemptFile(thd), ignored);
  } else {
    CrashPoint("ddl-replicated");
  }
}

}  // namespace

Result<bool> WasApplied(THD* thd, std::span<const std::string> definitions) {
  CB_ASSIGN(const auto recorded, ReadWholeFile(AttemptFile(thd)));
  return recorded && recorded->starts_with(AttemptHeading(thd)) &&
         *recorded != AttemptText(thd, definitions);
}

Status RecordAttempt(THD* thd, std::span<const std::string> definitions) {
  if (!AtStatementEnd(thd, [thd] { EndAttempt(thd); })) throw std::bad_alloc();
  return ReplacePlainFile(AttemptFile(thd), AttemptText(thd, definitions));
}

}  // namespace coldbase::mariadb

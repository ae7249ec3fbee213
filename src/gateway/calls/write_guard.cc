#include "gateway/calls/write_guard.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

namespace coldbase::gateway {
namespace {

constexpr std::chrono::seconds kTrusted(1);
constexpr std::chrono::seconds kTrustedWithoutMaster(10);

}  // namespace

Status WriteGuard::CheckWritable() const {
  if (!options_.read_only) return {};
  return Fail(ErrorCode::kReadOnly, "this gateway was started with --read-only");
}

Status WriteGuard::CheckTable(const hbase::TableName& table) {
  CB_TRY(CheckWritable());
  {
    const std::scoped_lock lock(mutex_);
    allowed_until_.erase(table);
  }
  return Inspect(table, Deadline::After(options_.timeout));
}

Status WriteGuard::CheckRows(const hbase::TableName& table) {
  std::unique_lock lock(mutex_);
  const auto known = allowed_until_.find(table);
  const bool was_allowed = known != allowed_until_.end() &&
                           Deadline::Clock::now() < known->second.when() + kTrustedWithoutMaster;
  if (was_allowed && !known->second.Expired()) return {};
  lock.unlock();

  Status verdict = was_allowed ? Inspect(table, Deadline::After(kTrusted)) : CheckTable(table);
  lock.lock();
  if (verdict || (was_allowed && verdict.Is(ErrorCode::kUnreachable))) {
    allowed_until_.insert_or_assign(table,
                                    Deadline::After(verdict ? kTrusted : kTrustedWithoutMaster));
    return {};
  }
  allowed_until_.erase(table);
  return verdict;
}

Status WriteGuard::Inspect(const hbase::TableName& table, Deadline deadline) {
  const Result<hbase::TableSchema> schema = client_.admin().DescribeTable(table, deadline);
  if (schema.Is(ErrorCode::kRefused)) {
    return Within("to tell whose table it is, the gateway's user needs HBase's permission C on it",
                  schema.error());
  }
  if (!schema) return Fail(schema.error());
  const auto is_mark = [](const auto& setting) { return setting.first.starts_with("coldbase."); };
  if (std::ranges::none_of(schema->attributes, is_mark)) return {};
  return Fail(
      ErrorCode::kRefused,
      fmt::format("{} is one of Coldbase's own tables; change it through SQL", table.ToString()));
}

}  // namespace coldbase::gateway

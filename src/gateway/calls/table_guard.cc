#include "gateway/calls/table_guard.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <string>

namespace coldbase::gateway {
namespace {

constexpr std::chrono::seconds kApprovalLifetime(1);
constexpr std::chrono::seconds kApprovalLifetimeWithoutMaster(10);

}  // namespace

Status TableGuard::CheckWritable() const {
  if (!options_.read_only) return {};
  return Fail(ErrorCode::kReadOnly, "this gateway was started with --read-only");
}

Status TableGuard::CheckSchemaChange(const hbase::TableName& table) {
  CB_TRY(CheckWritable());
  Status verdict = CheckOwner(table, Deadline::After(options_.timeout));
  // Drop the cached approval: the change may delete the table, and Coldbase may then create a table
  // with the same name.
  const std::scoped_lock lock(mutex_);
  approvals_.erase(table);
  return verdict;
}

Status TableGuard::CheckRowChange(const hbase::TableName& table) {
  CB_TRY(CheckWritable());
  return CheckOwnerCached(table, Use::kWrite);
}

Status TableGuard::CheckRead(const hbase::TableName& table) {
  return IsExposed(table) ? Status() : CheckOwnerCached(table, Use::kRead);
}

bool TableGuard::IsExposed(const hbase::TableName& table) const {
  // A store's own two tables hold the rows of all its PACKED tables, so no pattern exposes them.
  if (table.name == "blocks" || table.name == "journal") return false;
  return std::ranges::any_of(options_.exposed_tables, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), table.ToString().c_str(), 0) == 0;
  });
}

Status TableGuard::CheckOwnerCached(const hbase::TableName& table, Use use) {
  std::unique_lock lock(mutex_);
  const auto known = approvals_.find(table);
  const bool may_write =
      known != approvals_.end() && known->second.covers_writes &&
      Deadline::Clock::now() - known->second.expiry.when() < kApprovalLifetimeWithoutMaster;
  const bool was_allowed = use == Use::kWrite ? may_write : known != approvals_.end();
  if (was_allowed && !known->second.expiry.Expired()) return {};
  lock.unlock();

  Status verdict =
      CheckOwner(table, Deadline::After(was_allowed ? kApprovalLifetime : options_.timeout));
  lock.lock();
  if (verdict) {
    approvals_.insert_or_assign(table, Approval{Deadline::After(kApprovalLifetime), true});
  } else if (!verdict.Is(ErrorCode::kUnreachable)) {
    approvals_.erase(table);
  } else if (was_allowed) {
    approvals_.insert_or_assign(
        table, Approval{Deadline::After(kApprovalLifetimeWithoutMaster), may_write});
    return {};
  }
  return verdict;
}

Status TableGuard::CheckOwner(const hbase::TableName& table, Deadline deadline) {
  const Result<hbase::TableSchema> schema = client_.admin().DescribeTable(table, deadline);
  if (schema.Is(ErrorCode::kRefused)) {
    return WithContext(
        "to tell whose table it is, the gateway's user needs HBase's permission C on it",
        schema.error());
  }
  if (!schema) return Fail(schema.error());
  const auto is_mark = [](const auto& setting) { return setting.first.starts_with("coldbase."); };
  if (std::ranges::none_of(schema->attributes, is_mark)) return {};
  return Fail(ErrorCode::kRefused,
              fmt::format("{} is one of Coldbase's own tables; use it through SQL. The gateway's "
                          "--expose-table lets clients read a CELLS table",
                          table.ToString()));
}

}  // namespace coldbase::gateway

#include "tiering/tiered/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "tiering/tiered/partition_bounds.h"
#include "tiering/tiered/record_owners.h"

namespace coldbase::tiering {

Status TierRecords::Load(const std::string& tier) {
  CB_ASSIGN(const auto all, ReadTierRecords(local_.hot(), table_.database));
  HoldOwners owners(local_.hot(), all);
  CB_ASSIGN(tier_, tier.empty() ? owners.FormerId(table_) : Result<std::string>(tier));
  const TableIdentity identity(table_, tier_, all);
  recorded_name_ = identity.recorded_name();
  records_.clear();
  uncertain_holds_.clear();
  for (const TierRecord& record : all) {
    if (record.kind != record_kinds::kHold) {
      if (identity.HasIdOf(record)) records_.push_back(record);
      continue;
    }
    CB_ASSIGN(const HoldOwner owner, owners.Find(record, identity));
    if (owner == HoldOwner::kThisTable) records_.push_back(record);
    if (owner == HoldOwner::kUnknown) uncertain_holds_.push_back(record);
  }
  return {};
}

Status TierRecords::Start(const std::string& tier) {
  const std::vector<TierRecord> former = std::exchange(records_, {});
  tier_ = tier;
  CB_TRY(RecordName());
  // After a kill, the holds that still have the former id are uncertain, which stops expiry.
  for (const TierRecord& record : former) {
    if (record.kind == record_kinds::kHold) CB_TRY(TakeHold(record));
  }
  CB_ASSIGN(const auto all, ReadTierRecords(local_.hot(), table_.database));
  HoldOwners owners(local_.hot(), all);
  for (const TierRecord& record : all) {
    if (record.table != table_ || record.tier == tier) continue;
    // These may be for a table that has had this name, and has another one now.
    if (record.kind == record_kinds::kHold || record.kind == record_kinds::kUntiered) continue;
    // The names of a former id show that a hold with that id was made on this server.
    const bool held = std::ranges::any_of(all, [&](const TierRecord& hold) {
      return hold.kind == record_kinds::kHold && hold.tier == record.tier;
    });
    if (held && record.kind == record_kinds::kName) continue;
    CB_ASSIGN(const bool in_use, owners.IsIdInUse(record));
    if (!in_use) CB_TRY(DeleteTierRecord(local_.hot(), record));
  }
  return Load(tier);
}

// The holds move first. Otherwise, after a kill, the old database could be dropped with them, and
// nothing would show that records are missing.
Status TierRecords::FollowTable() {
  for (const TierRecord& record : std::vector(records_)) {
    if (record.kind == record_kinds::kHold) CB_TRY(TakeHold(record));
  }
  return recorded_name_ && recorded_name_ != table_ ? MoveLocalRecordsHere() : Status();
}

// The records are looked for in one database only, so they must move all at once. They keep their
// times and their order.
Status TierRecords::MoveLocalRecordsHere() {
  sql::Connection& server = local_.hot();
  TierRecord name{
      .kind = record_kinds::kName, .subject = table_.Shown(), .table = table_, .tier = tier_};
  CB_TRY(CreateTableForRecord(server, name));
  sql::Transaction transaction(server);
  CB_TRY(transaction.Begin());
  for (TierRecord& record : records_) {
    if (record.replicated) continue;
    CB_TRY(DeleteTierRecord(server, record));
    record.id = 0;
    record.table = table_;
    CB_TRY(WriteTierRecord(server, record));
  }
  CB_TRY(WriteTierRecord(server, name));
  recorded_name_ = table_;
  return transaction.Commit();
}

Status TierRecords::RecordName() {
  recorded_name_ = table_;
  return Save({.kind = record_kinds::kName, .subject = table_.Shown()});
}

// A replica must not change its primary's hold, so it notes which table the hold's id stands for.
Status TierRecords::TakeHold(const TierRecord& hold) {
  CB_ASSIGN(const bool on_replica, servers_.IsReplica());
  if (!hold.replicated || !on_replica) return Save(hold);
  const auto is_alias = [&](const TierRecord& record) {
    return record.kind == record_kinds::kAlias && record.subject == hold.tier;
  };
  if (hold.tier == tier_ || std::ranges::any_of(records_, is_alias)) return {};
  return Save({.kind = record_kinds::kAlias, .subject = hold.tier});
}

std::vector<TierRecord> TierRecords::OfKind(std::string_view kind) const {
  std::vector<TierRecord> found;
  std::ranges::copy_if(records_, std::back_inserter(found),
                       [&](const TierRecord& record) { return record.kind == kind; });
  std::ranges::copy_if(uncertain_holds_, std::back_inserter(found), [&](const TierRecord& hold) {
    return hold.kind == kind && hold.table == table_;
  });
  return found;
}

TierRecord TierRecords::Get(std::string_view kind, const std::string& partition) const {
  for (const TierRecord& record : OfKind(kind)) {
    if (SameIgnoringCase(record.partition, partition)) return record;
  }
  return {.kind = kind, .partition = partition};
}

Status TierRecords::Save(TierRecord record) {
  const TierRecord old = record;
  record.table = table_;
  record.tier = tier_;
  record.saved_utc.clear();
  const bool is_new = old.saved_utc.empty();
  if (is_new && record.kind == record_kinds::kHold && !record.partition.empty()) {
    CB_ASSIGN(record.bounds, ReadPartitionBounds(local_.hot(), table_, record.partition));
  }
  if (record.kind == record_kinds::kHold && (old.id == 0 || old.replicated)) {
    CB_ASSIGN(const bool on_replica, servers_.IsReplica());
    record.replicated = !on_replica;
  }
  if (!record.IsSameRow(old)) record.id = 0;
  if (local_.execute()) {
    sql::Connection& server = (record.replicated ? servers_ : local_).hot();
    if (record.id == 0) CB_TRY(CreateTableForRecord(server, record));
    CB_TRY(WriteTierRecord(server, record));
  } else if (record.id == 0) {
    record.id = --last_dry_run_id_;
  }
  // A record that has moved to another database leaves its old row only now, so that a kill cannot
  // lose it. A replica's copy of its primary's hold replaces nothing.
  if (!record.IsSameRow(old) && record.replicated == old.replicated) CB_TRY(Remove(old));
  const auto is_replaced = [&](const TierRecord& other) { return other.IsSameRow(record); };
  std::erase_if(uncertain_holds_, is_replaced);
  const auto place = std::ranges::find_if(records_, is_replaced);
  (place == records_.end() ? records_.emplace_back() : *place) = std::move(record);
  return {};
}

Status TierRecords::Remove(const TierRecord& record) {
  if (record.id == 0) return {};
  if (record.replicated) {
    CB_ASSIGN(const bool on_replica, servers_.IsReplica());
    if (on_replica) return Refuse("that hold is the primary's; release it there");
  }
  if (local_.execute())
    CB_TRY(DeleteTierRecord((record.replicated ? servers_ : local_).hot(), record));
  const auto is_removed = [&](const TierRecord& other) { return other.IsSameRow(record); };
  std::erase_if(records_, is_removed);
  std::erase_if(uncertain_holds_, is_removed);
  return {};
}

Status TierRecords::ForgetMoves(const std::string& partition) {
  CB_TRY(Remove(Get(record_kinds::kMoved, partition)));
  return Remove(Get(record_kinds::kShrink, partition));
}

Status TierRecords::ClearFigures() {
  for (const std::string_view kind : {record_kinds::kMoved, record_kinds::kShrink,
                                      record_kinds::kReusable, record_kinds::kExpired}) {
    for (const TierRecord& record : OfKind(kind)) CB_TRY(Remove(record));
  }
  return {};
}

Status TierRecords::CheckAllHoldsAreKnown() const {
  if (!uncertain_holds_.empty()) {
    return Refuse(fmt::format(
        "no rows expire, because a hold that was made on {0} may be this table's; run `coldbase "
        "relink DB.TABLE --from {0} --execute` for the tiered table that now has those rows, or "
        "end the hold with `coldbase release {0} --execute`",
        uncertain_holds_.front().table.Shown()));
  }
  if (tier_.empty() || recorded_name_) return {};
  return Refuse(fmt::format(
      "no rows expire, because the table's records are not found, and with them any holds; if it "
      "came from another database, let this account read that one; otherwise restore the rows that "
      "must stay, and run `coldbase relink {} --execute`",
      table_.Shown()));
}

Status TierRecords::Relink(const std::vector<TierRecord>& holds) {
  for (const TierRecord& hold : holds) CB_TRY(TakeHold(hold));
  return recorded_name_ ? Status() : RecordName();
}

}  // namespace coldbase::tiering

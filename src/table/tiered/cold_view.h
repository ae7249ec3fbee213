// The cold part as one open table's current statement sees it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "db/transaction.h"
#include "table/layout/row_reader.h"
#include "table/tiered/tier.h"
#include "table/tiered/tombstone_reader.h"

namespace coldbase::table {

// A statement reads either a snapshot or the latest rows, exactly when InnoDB would. For one thread
// at a time. The tier and the host must outlive it.
class ColdView {
 public:
  ColdView(Tier& tier, std::shared_ptr<const Layout> layout, TierHost& host);
  ColdView(const ColdView&) = delete;
  ColdView& operator=(const ColdView&) = delete;
  ~ColdView() { EndStatement(); }

  Tier& tier() const { return tier_; }
  const Layout& layout() const { return *layout_; }
  TierHost& host() const { return host_; }

  void BeginStatement(const ReadMode& mode);
  void EndStatement();  // Harmless to repeat.
  const ReadMode& mode() const { return mode_; }
  bool reads_latest() const { return mode_.view == db::View::kNewest; }

  // The summary and the filter. A statement with a snapshot must have read InnoDB first, so that
  // they cover every move which the snapshot shows. The next call may invalidate the result.
  const ColdPart& part() {
    if (revision_ != tier_.revision()) [[unlikely]]
      RefreshPart();
    return *part_;
  }
  // Fails if DDL has replaced the cold rows that the statement's snapshot needs.
  Status CheckSnapshot() {
    return reads_latest() || host_.TransactionStart() > tier_.last_ddl() ? Status() : Resolve();
  }

  // For a statement that reads the latest rows. Its first read of a cold row does this too.
  Status HoldOffMoves() { return Resolve(); }

  // Makes a reader for OpenReader. It must not outlive this object.
  std::unique_ptr<RowReader> NewReader() const;
  // Returns false if the statement's generation has no rows. The reader must be closed before the
  // statement ends. Reads through it may use the network.
  Result<bool> OpenReader(RowReader& reader, std::uint32_t index);

  enum class Row : std::uint8_t { kLive, kHidden, kLockedByOther };
  // Locks the cold row if `lock` is set, and says whether a tombstone hides it. It does not matter
  // whether the store has such a row. kLockedByOther is only returned without `wait`.
  Result<Row> Check(const std::string& primary_key, std::optional<db::LockMode> lock, bool wait);
  // Releases the lock that the last Check took on this key, unless it was held before.
  void Unlock(const std::string& primary_key);
  // Whether this statement must fail for a row that has changed since the transaction's snapshot.
  bool DetectsWriteConflicts() { return mode_.lock && host_.DetectsWriteConflicts(); }
  // Whether the transaction's snapshot may be older than the last move, and so show a cold row as
  // a hot one.
  bool SnapshotMayShowHotVersion() {
    return host_.KeepsSnapshot() && host_.TransactionStart() <= tier_.last_move();
  }
  // For a hidden row that has no hot version. InnoDB fails this if the tombstone is newer than the
  // snapshot. A promoted row's tombstone must not be locked, since its updates write that again.
  Status CheckDeletionIsOld(const std::string& primary_key) {
    return tombstones_.value().LockCommitted(primary_key);
  }
  Result<bool> MayHideAny();
  // See TombstoneReader::SortedKeys. Call MayHideAny first.
  Result<const std::vector<std::string>*> SortedHiddenKeys() {
    return tombstones_.value().SortedKeys();
  }
  Status WriteTombstone(const std::string& primary_key);

  // A range UPDATE locks gaps in the hot part, and then promotes rows into such gaps. Two of them
  // would deadlock although they change different rows. This makes them take turns.
  Status QueueBehindOtherPromotions();

  // Runs `work`, which returns a Result, and again for as long as the host waits out its error.
  template <typename Work>
  auto Retrying(Work&& work) {
    auto result = work();
    while (!result && host_.WaitToRetry(result.error())) [[unlikely]]
      result = work();
    return result;
  }

 private:
  void RefreshPart();
  Status Resolve();

  Tier& tier_;
  const std::shared_ptr<const Layout> layout_;
  TierHost& host_;
  std::shared_ptr<const ColdPart> part_;
  std::uint64_t revision_ = 0;

  ReadMode mode_;
  std::optional<std::size_t> latch_phase_;
  bool shares_latch_ = false;
  bool has_promotion_turn_ = false;
  std::optional<Generation> generation_;
  std::optional<TombstoneReader> tombstones_;
  db::TableRef stored_;
  std::optional<db::Transaction> transaction_;  // Set once the generation has been located.
  std::optional<std::string> newly_locked_;
};

}  // namespace coldbase::table

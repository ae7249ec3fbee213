// Tiered tables, from start to end.
//
// A tiered table is an InnoDB table, the hot part, together with a cold part in the store. SQL sees
// one table with the rows of both. Three rules make that work:
//
// 1. The cold part is immutable. A move makes a new generation of it (db/gc/generations.h), and a
//    row in the side table, the tier's state, says which generation is current.
// 2. Clients write only to InnoDB. Deleting a cold row inserts a tombstone into the side table.
//    Updating one also inserts the row into the hot part, which is called promotion.
// 3. So one InnoDB snapshot decides everything that a transaction sees: the hot rows, the
//    generation and the tombstones. The same goes for a physical backup, and for crash recovery.
//
// The parts:
//
// - merged_reader.h reads both tiers in key order, and cold_writer.h keeps keys unique and promotes
//   rows. Both see the cold part through a cold_view.h.
// - summary.h and key_filter.h say, without the store, whether a statement can concern cold rows.
// - cold_locks.h has the row locks on cold rows, and move_latch.h keeps moves away from statements
//   that have no snapshot.
// - mover.h moves rows to the cold part, and folds tombstones into it.
// - tier_ddl.h makes the cold part follow DDL.
// - tiers.h has all of a server's tiers, and their background work.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "db/database.h"
#include "table/layout/layout.h"
#include "table/tiered/key_filter.h"
#include "table/tiered/move_latch.h"
#include "table/tiered/side_rows.h"
#include "table/tiered/summary.h"

namespace coldbase::table {

// The cold part as a statement finds it.
struct ColdPart {
  Generation generation;
  std::shared_ptr<const Summary> summary;
  std::shared_ptr<KeyFilter> filter;

  // Whether a key of that index that begins with these `parts` parts may have been cold.
  // `filtered_key` gives the key's first IndexSummary::filter_parts parts.
  template <typename FilteredKey>
  Result<bool> MayHave(std::uint32_t index, std::string_view key, std::size_t parts,
                       FilteredKey filtered_key) const {
    if (!summary->MayHavePrefix(index, key)) return false;
    const std::size_t filter_parts = summary->indexes[index].filter_parts;
    if (filter_parts == 0 || parts < filter_parts) return true;
    const std::uint32_t id = summary->definition.value().indexes[index].id;
    if (parts == filter_parts) return filter->MayContain(id, key);
    return filter->MayContain(id, filtered_key(filter_parts));
  }
};

// A generation that has been written and checked, and that no reader sees yet.
struct BuiltGeneration {
  Generation generation;
  Summary added;  // Of the rows that the generation before it did not have.
  std::shared_ptr<const FilterBatch> added_keys = std::make_shared<const FilterBatch>();
  std::shared_ptr<const void> pin;
};

// One tiered table's cold part, as all of its handles share it. Thread-safe.
class Tier {
 public:
  Tier(db::TierId id, db::Database& database, TierServices& services)
      : id_(id), database_(database), services_(services) {}

  db::TierId id() const { return id_; }
  db::Database& database() const { return database_; }
  TierServices& services() const { return services_; }
  MoveLatch& latch() { return latch_; }

  // Reads the tier's state from the side table. This comes before every other call.
  Status Load();
  // For each opening of the table, whose definition has this version. It learns whether the last
  // ALTER took effect, and returns the layout of the cold rows. The caller must hold a metadata
  // lock on the table. Does not use the network.
  using Describe = std::function<Result<std::shared_ptr<const TableSpec>>()>;
  Result<std::shared_ptr<const Layout>> Attach(const std::string& name, const std::string& version,
                                               const Describe& describe);
  // As the last Attach left them. The layout is null if there has been none.
  std::shared_ptr<const Layout> layout() const;
  std::string name() const;

  // The latest cold part. `revision` changes whenever that does.
  std::shared_ptr<const ColdPart> cold() const;
  std::uint64_t revision() const { return revision_; }
  // The generation that this snapshot of the side table sees. Fails with kTableChanged if DDL has
  // since changed the table in a way that the snapshot cannot follow.
  Result<Generation> GenerationIn(SideTable& snapshot) const;
  // Uses the network only if this server has not seen the generation yet.
  Result<TableLocation> Locate(const Generation& generation) const;
  // The server's clock when rows last left the hot part.
  std::uint64_t last_move() const { return last_move_; }

  // The server's clock when DDL last replaced the cold part.
  std::uint64_t last_ddl() const { return last_ddl_; }

  // Clients count each tombstone after they have written it, and before they commit.
  void CountTombstone() { ++tombstones_written_; }
  std::uint64_t tombstones_written() const { return tombstones_written_; }

  // InnoDB's counter knows only the hot rows. This is the least value that may be generated.
  std::uint64_t auto_increment_floor() const { return auto_increment_floor_; }
  void RaiseAutoIncrementFloor(std::uint64_t next);

  // Makes this the layout of future cold rows. Returns false, and changes nothing, if rows have
  // been cold in this epoch. The caller must have the table open and all others out, and must see
  // to it that the table is opened anew.
  Result<bool> ReplaceLayout(std::shared_ptr<const Layout> layout);

  // Adds rows that are about to become cold to the summary and the filter.
  Status Widen(const Generation& base, const BuiltGeneration& built);
  // Runs `change` in the transaction, and commits it with `built` as the current generation. Fails
  // with kLockTimeout if the attempt can be repeated, and with kTableChanged if `base` is no longer
  // current. DDL holds off every caller but itself.
  enum class Caller : std::uint8_t { kMover, kDdl };
  Status Switch(const Generation& base, const BuiltGeneration& built, Caller caller,
                PrivateTransaction& transaction, const std::function<Status()>& change);

  // The steps of DDL, which tier_ddl.h explains. The table must be open.
  Status BeginDdl();
  void EndDdl() { --running_ddl_; }
  // `same_rows` says that older snapshots may read the new generation in place of the current one.
  Status Propose(const BuiltGeneration& built, const Summary& summary, bool same_rows);
  // For DDL that leaves the table's definition as it is.
  Status AdoptProposal();
  // Rewrites the state without a proposal whose outcome is known, so that the other generation can
  // be collected.
  Status SaveOutcome();

  // Records that no table has this cold part any more. Attach takes that back.
  Status MarkDropped();

 private:
  Result<std::shared_ptr<const ColdPart>> ReadColdPart(SideTable& side,
                                                       const Generation& generation) const;
  // These need `change_mutex_`.
  Status AdoptPending();
  Status SaveState(const TierState& state);
  void SetPending(const std::optional<Generation>& pending);
  void SetColdPart(std::shared_ptr<const ColdPart> cold);

  const db::TierId id_;
  db::Database& database_;
  TierServices& services_;
  MoveLatch latch_;
  std::atomic<std::uint64_t> revision_ = 0;
  std::atomic<std::uint64_t> last_move_ = 0;
  std::atomic<std::uint64_t> last_ddl_ = 0;
  std::atomic<std::uint64_t> tombstones_written_ = 0;
  std::atomic<std::uint64_t> auto_increment_floor_ = 0;
  std::atomic<int> running_ddl_ = 0;

  // Held while the state is changed, and never while the store is asked.
  std::mutex change_mutex_;
  std::optional<Generation> pending_;  // Set until the outcome of its ALTER is known.
  std::atomic<bool> has_pending_ = false;
  std::string replaced_version_;
  bool pending_has_same_rows_ = false;
  // The side table still shows a pending generation, which must not outlive the next ALTER.
  bool state_is_outdated_ = false;

  mutable std::mutex mutex_;  // Guards the members below. They change only under both mutexes.
  std::shared_ptr<const ColdPart> cold_;
  std::string name_;
  std::string version_;
  std::shared_ptr<const Layout> layout_;
  bool dropped_ = false;
  std::set<std::uint64_t> adopted_epochs_;
  // By the id of a generation that DDL replaced with one that has the same rows.
  std::map<std::uint64_t, Generation> successors_;
};

}  // namespace coldbase::table

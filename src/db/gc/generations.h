// The stored tables that hold the cold parts of tiered tables.
//
// A cold part is never changed in place. Each change makes a new stored table, a generation, which
// starts with the runs of the one before it and shares them. The SQL server records in a local
// transaction which generation is current, so that its own snapshots and backups decide which one a
// reader sees. table/tiered/tier.h has the whole design.
//
// The store therefore cannot know which generations are needed. After the server has been restored
// from a backup, an old one is current again. So no generation is dropped except by Collect, whose
// caller has just read the server's own record.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "db/gc/retention_timers.h"
#include "db/journal/journal.h"

namespace coldbase::db {

class Generations {
 public:
  Generations(Journal& journal, const Settings& settings, std::filesystem::path timers_file)
      : journal_(journal), settings_(settings), timers_(std::move(timers_file)) {}

  struct Created {
    TableRef ref;
    // Collect spares the generation for as long as a copy of this exists.
    std::shared_ptr<const void> pin;
  };
  // Makes a generation with the rows of `source`, or with none if that is zero. The source may be
  // any table without memtables. The definition must fit its rows, as it must for an instant ALTER.
  // `built` has the indexes that the source lacks. Thread-safe.
  Result<Created> Create(TierId tier, const std::string& name, const TableDefinition& definition,
                         TableId source, const std::vector<BuiltIndex>& built = {});

  // Whether this server, and no other, may collect it. A generation that `store copy` has made
  // belongs to no server, so in a shared store any of them may need it.
  bool IsOwn(const Table& generation) const;

  // What the server's record says of one tier.
  struct Use {
    std::set<TableId> needed;
    bool dropped = false;  // The tiered table has been dropped, or is no longer tiered.
  };
  using ReadUses = std::function<Result<std::map<TierId, Use>>()>;
  // Drops this server's generations that have not been needed for their retention. A tier that
  // `read_uses` does not mention keeps all of its generations. For one thread at a time.
  Status Collect(const ReadUses& read_uses);

 private:
  std::set<TableId> Pinned();

  Journal& journal_;
  const Settings& settings_;
  RetentionTimers timers_;
  Deadline next_save_{Deadline::Clock::now()};
  std::mutex mutex_;  // Guards the pins.
  std::map<TableId, std::weak_ptr<const void>> pins_;
};

// The tiers that have generations in the catalog.
std::set<TierId> TiersIn(const Catalog& catalog);

}  // namespace coldbase::db

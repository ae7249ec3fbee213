// What a server remembers, on its own disk, of the stores that it has used.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/locked_file.h"
#include "base/result.h"

namespace coldbase::db {

// The last entry of a store's journal that this server has seen.
struct JournalPosition {
  std::uint64_t store_id = 0;
  std::uint64_t entry = 0;
  bool has_tables = false;

  static auto Fields(auto& self) { return std::tie(self.store_id, self.entry, self.has_tables); }
};

struct KnownStore {
  JournalPosition position;
  std::string description;  // For messages.
  FileId directory;  // Identifies the data directory that used the store, by its position file.
  // The rest is this server's side of its lease.
  std::uint64_t lock_id = 0;          // Of the process that last wrote the lease.
  std::uint64_t epoch = 0;            // The store's lease has reached at least this.
  std::vector<std::uint64_t> tokens;  // The store's lease has one of these.

  static auto Fields(auto& self) {
    return std::tie(self.position, self.description, self.directory, self.lock_id, self.epoch,
                    self.tokens);
  }
};

// Two files. The lease file lists the stores, and is synced. The position file is overwritten after
// each journal entry without a sync, and also tells this data directory from a copy. Thread-safe.
class KnownStores {
 public:
  // The files get the extensions ".lease" and ".position". An empty path keeps all in memory.
  static Result<std::unique_ptr<KnownStores>> Open(const std::filesystem::path& path);

  FileId directory() const { return position_file_ ? position_file_->id() : FileId(); }
  std::uint64_t lock_id() const { return lock_id_; }

  std::optional<KnownStore> Find(std::uint64_t store_id) const;
  // The most recently used store that had tables.
  std::optional<KnownStore> FindWithTables() const;
  // Whether the store was last used from another data directory, of which this one is a copy.
  bool UsedElsewhere(std::uint64_t store_id) const;

  // Edits the store's record, or a new one, and syncs the file. After an error the change is kept
  // in memory only.
  Status Change(std::uint64_t store_id, const std::function<void(KnownStore&)>& edit);
  // Adds a record, unless there is one, for a store that this server is known to have used from
  // `directory`. Nothing is known of its tables, so it is assumed to have some.
  Status AddIfMissing(std::uint64_t store_id, FileId directory);
  // Records the position, without a sync, if the store has a record.
  void Advance(const JournalPosition& position);

  // Whether the next start is to forget everything, and be a new server.
  bool identity_discarded() const;
  Status DiscardIdentity();
  Status Clear();

 private:
  struct Contents {
    std::vector<KnownStore> stores;  // The most recently used first.
    bool identity_discarded = false;

    static auto Fields(auto& self) { return std::tie(self.stores, self.identity_discarded); }
  };

  // Returns null if the store has no record. The caller holds `mutex_`.
  KnownStore* RecordOf(std::uint64_t store_id);
  Status Save(const std::function<void()>& edit);

  std::filesystem::path lease_path_;
  std::unique_ptr<LockedFile> position_file_;
  std::uint64_t lock_id_ = 0;
  std::mutex save_mutex_;  // Locked before `mutex_`, which is never held during a sync.
  mutable std::mutex mutex_;
  Contents contents_;
};

}  // namespace coldbase::db

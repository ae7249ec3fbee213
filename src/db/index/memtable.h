#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"
#include "db/run/cursor.h"

namespace coldbase::db {

// Changes to one index that are not in a run yet. A memtable is append-only, and numbers its
// entries with ordinals, like LevelDB's sequence numbers. Each reader passes `visible`, the number
// of entries that it sees, so that count serves as a snapshot. One thread may add while others
// read.
class MemTable {
 public:
  struct Entry {
    const char* bytes = nullptr;  // The key, then the row.
    std::size_t row_size = 0;
    std::uint32_t key_size = 0;
    std::uint32_t ordinal : 31 = 0;
    std::uint32_t undone : 1 = 0;

    std::string_view key() const { return {bytes, key_size}; }
    std::string_view row() const { return {bytes + key_size, row_size}; }
  };

  // Copies the key and the row, and returns MemoryBytes(). `row` is in the form that
  // format::AppendRow makes. Sorting is put off until a reader seeks, which a bulk load never does.
  std::size_t Add(std::string_view key, std::string_view row);
  // Like Add, but takes no lock. No other thread may have access to the memtable.
  std::size_t AddUnshared(std::string_view key, std::string_view row);
  // Permanently hides the entries from ordinal `first` on.
  void Undo(std::size_t first);

  std::size_t size() const;
  // Whether each key was greater than all the keys before it. Only the thread that adds may call
  // this.
  bool ascending() const { return ascending_; }
  // Includes the size of the search tree, whether or not the tree has been built.
  std::size_t MemoryBytes() const;
  // Returns false only if no key begins with `prefix`. Undone entries count too.
  bool MayContain(std::string_view prefix) const;

  // Returns the entries with ordinals in [first, end) that are not undone, sorted by key and with
  // the newest first within a key.
  std::pmr::vector<const Entry*> Sorted(std::size_t first, std::size_t end) const;
  // Copies those entries with ordinals in [first, end) that are not undone, and whose keys lie from
  // `low` to `high`, both included.
  std::shared_ptr<MemTable> Slice(std::size_t first, std::size_t end, std::string_view low,
                                  std::string_view high) const;
  // Appends each key's newest row among the first `visible` entries, prefixed by its length.
  void AppendNewestRows(std::string& out, std::size_t visible) const;
  // Estimates how many of the first `visible` entries lie in [low, high). An empty `high` is no
  // bound.
  std::uint64_t Estimate(std::size_t visible, std::string_view low, std::string_view high) const;

  // Returns a cursor that shows the newest entry for each key among the first `visible` entries.
  // The schema must outlive the cursor.
  static std::unique_ptr<Cursor> NewCursor(std::shared_ptr<const MemTable> table,
                                           std::size_t visible, const format::Schema& schema);

 private:
  class TreeCursor;

  struct Position {
    std::string_view key;
    std::size_t ordinal = 0;
  };
  struct Order {
    using is_transparent = void;
    static Position Of(const Entry* entry) { return {entry->key(), entry->ordinal}; }
    static Position Of(const Position& position) { return position; }
    bool operator()(const auto& left, const auto& right) const {
      const int order = Of(left).key.compare(Of(right).key);
      return order != 0 ? order < 0 : Of(left).ordinal > Of(right).ordinal;
    }
  };
  using Tree = std::pmr::set<const Entry*, Order>;

  // Inserts the first `visible` entries into the tree if they are not there, and returns a read
  // lock.
  std::shared_lock<std::shared_mutex> LockTree(std::size_t visible) const;
  std::size_t CountBytes() const;

  mutable std::shared_mutex mutex_;
  Arena rows_;
  mutable Arena nodes_;  // Of the log and the tree.
  std::pmr::deque<Entry> log_{&nodes_};
  std::string_view least_key_;
  std::string_view greatest_key_;
  bool ascending_ = true;
  mutable Tree tree_{&nodes_};
};

}  // namespace coldbase::db

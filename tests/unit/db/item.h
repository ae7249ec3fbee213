// A table of three indexes, and its rows.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "db/transaction.h"

namespace coldbase::db {

inline constexpr std::uint32_t kPrimary = 0;
inline constexpr std::uint32_t kByGroup = 1;  // Descending, and not unique.
inline constexpr std::uint32_t kByCode = 2;   // Unique.
inline constexpr std::uint32_t kIndexes = 3;

struct Item {
  std::uint64_t id = 0;
  std::optional<std::uint64_t> group;
  std::optional<std::uint64_t> code;
  std::string text;

  // Borrows from the item.
  std::vector<format::Value> Entry(std::uint32_t index) const;
  std::string Key(std::uint32_t index, std::size_t parts = 2) const;
  bool operator==(const Item&) const = default;
};
using Items = std::vector<Item>;

std::ostream& operator<<(std::ostream& out, const Item& item);

const TableDefinition& ItemTable();
// Items with ids and codes from `first` to before `end`.
Items Numbered(std::uint64_t first, std::uint64_t end);

// What an index shows: each key, and its entry as bytes.
using Contents = std::map<std::string, std::string>;
Contents ContentsOf(const Items& items, std::uint32_t index);
std::string EntryAt(IndexCursor& cursor, std::uint32_t index);
// Of a cursor on the primary index.
Result<Item> ItemAt(IndexCursor& cursor);
// From the first entry to the last.
Result<Items> ReadItems(IndexCursor& cursor);
Result<Contents> ReadContents(IndexCursor& cursor, std::uint32_t index);

// Borrows from the item.
class Entries {
 public:
  explicit Entries(const Item& item) {
    for (std::uint32_t index = 0; index < kIndexes; ++index) {
      rows_[index] = values_[index] = item.Entry(index);
    }
  }
  IndexEntries rows() const { return rows_; }

 private:
  std::array<std::vector<format::Value>, kIndexes> values_;
  std::array<format::Row, kIndexes> rows_;
};

}  // namespace coldbase::db

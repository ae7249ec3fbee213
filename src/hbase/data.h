// What is read from HBase and written to it.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hbase/uri.h"

namespace coldbase::hbase {

struct TableName {
  std::string space;  // The namespace.
  std::string name;

  // As HBase spells it, which is without the namespace `default`.
  std::string ToString() const { return space == "default" ? name : space + ":" + name; }
  std::strong_ordering operator<=>(const TableName&) const = default;
};

// As a timestamp in a write: let the server's clock decide.
inline constexpr std::int64_t kServerTime = std::numeric_limits<std::int64_t>::max();

// A cell does not own its bytes. They belong to the Row that holds the cell, or to the caller that
// is writing it.
struct Cell {
  // Every kind but kPut is a delete marker (a tombstone). A marker hides puts by timestamp, even
  // puts that are written after it.
  enum class Kind : std::uint8_t {
    kPut = 4,
    kDeleteVersion = 8,
    kDeleteFamilyVersion = 10,
    kDeleteColumn = 12,  // Hides the column's versions up to the timestamp.
    kDeleteFamily = 14,  // Hides the family's versions up to the timestamp.
  };

  std::string_view family;
  std::string_view qualifier;
  std::string_view value;
  std::int64_t timestamp = kServerTime;
  Kind kind = Kind::kPut;
};

// A row as it was at one moment. A row that does not exist has no cells and no key.
struct Row {
  std::string_view key;
  std::vector<Cell> cells;
  // The replies that the key and the cells point into.
  std::vector<std::shared_ptr<const void>> storage;

  const Cell* Find(std::string_view family, std::string_view qualifier) const {
    for (const Cell& cell : cells) {
      if (cell.family == family && cell.qualifier == qualifier) return &cell;
    }
    return nullptr;
  }
};

// Some columns of a family, or all of them if none is named.
struct Columns {
  std::string family;
  std::vector<std::string> qualifiers;

  std::strong_ordering operator<=>(const Columns&) const = default;
};

// What to read of each row: these columns, or all if it is empty.
using Selection = std::vector<Columns>;

// Which versions of each column to read: the newest `count` with `from <= timestamp < to`.
struct Versions {
  static constexpr std::uint32_t kAll = std::numeric_limits<std::int32_t>::max();

  std::uint32_t count = 1;
  std::int64_t from = 0;
  std::int64_t to = kServerTime;

  std::strong_ordering operator<=>(const Versions&) const = default;
};

// An atomic change to one row. The bytes that it points to must last until the call returns.
struct Mutation {
  enum class Kind : std::uint8_t {
    kPut,            // Its cells may include delete markers.
    kDeleteColumns,  // A cell that is not a marker counts as kDeleteColumn.
    kDeleteRow,      // Takes no cells.
  };

  Kind kind = Kind::kPut;
  std::string_view row;
  std::vector<Cell> cells;
  // kDeleteRow hides every version up to this timestamp, even one that is written afterwards.
  std::int64_t delete_up_to = kServerTime;
};

// How a cell's value is combined with the stored one.
enum class Combination : std::uint8_t {
  kAdd,  // Both are big-endian numbers of eight bytes.
  kAppend,
};

// How far HBase's log has got when a write is acknowledged.
enum class Durability : std::uint8_t {
  kSynced,   // On the disks.
  kFlushed,  // In the memory of the machines that hold the disks.
};

// The condition that a column holds `value`. An empty value also matches an absent column.
struct Condition {
  std::string_view family;
  std::string_view qualifier;
  std::string_view value;
};

// One of HBase's filters, which the server applies.
struct Filter {
  std::string java_class;
  std::string content;  // Its protobuf message.
};

// The rows with `from <= key < to`, whichever the direction.
struct Scan {
  std::string from;
  std::string to;  // Empty for no bound.
  bool reversed = false;
  Selection columns;
  bool keys_only = false;  // Cells come with empty values.
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  std::size_t reply_bytes = std::size_t{2} << 20;  // Roughly; a larger row takes several replies.
  Versions versions;
  // Also returns delete markers and the cells that they hide. A raw scan can select only whole
  // families.
  bool raw = false;
  // If set, `keys_only` is ignored. The state of a stateful filter is reset in each region, and
  // after a retry.
  std::optional<Filter> filter;
  bool cache_blocks = true;
};

// A range of a table's rows, and the server that held it when it was looked up.
struct Region {
  TableName table;
  std::string name;
  std::uint64_t id = 0;
  std::string start_key;
  std::string end_key;  // Empty for no bound.
  Endpoint server;
};

}  // namespace coldbase::hbase

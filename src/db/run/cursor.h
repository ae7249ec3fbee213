#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/result.h"
#include "format/schema.h"

namespace coldbase::db {

// Walks one layer of an index in key order, deletions included. For one thread at a time. Moving
// may use the network; after a failure it must be positioned afresh.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // To the first entry at or after `key`.
  virtual Status Seek(std::string_view key) = 0;
  // To the last entry before `key`, or to the last of all if `key` is empty.
  virtual Status SeekBefore(std::string_view key) = 0;
  // False only if no key begins with `prefix`. Does not use the network.
  virtual bool MayContain(std::string_view prefix) const = 0;

  virtual bool Valid() const = 0;

  // The rest need Valid(). What they lend lasts until the cursor moves.
  virtual Status Next() = 0;
  virtual Status Prev() = 0;
  virtual std::string_view key() = 0;
  virtual bool deleted() const = 0;
  // Sets row[column] for at least the listed columns; `row` has room for all of the schema's.
  virtual Status Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) = 0;
};

// Whether a key that begins with `prefix` can lie between two keys, both included.
inline bool RangeMayContain(std::string_view first, std::string_view last,
                            std::string_view prefix) {
  return last >= prefix && first.substr(0, prefix.size()) <= prefix;
}

}  // namespace coldbase::db

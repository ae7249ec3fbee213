#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "base/result.h"
#include "format/schema.h"

namespace coldbase::db {

// Iterates over one layer of an index in key order, including tombstones. For one thread at a time.
// Moving may use the network. After a failure, the cursor must be positioned again.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // Moves to the first entry at or after `key`.
  virtual Status Seek(std::string_view key) = 0;
  // Moves to the last entry before `key`, or to the last entry of all if `key` is empty.
  virtual Status SeekBefore(std::string_view key) = 0;
  // Returns false only if no key begins with `prefix`. Does not use the network.
  virtual bool MayContain(std::string_view prefix) const = 0;

  // Declares the columns that Read will be asked for, so that the cursor need fetch no others.
  // Reading another column works, but is slow. At first all columns are declared.
  virtual void SetColumns(std::span<const std::uint32_t> /*columns*/) {}

  virtual bool Valid() const = 0;

  // The remaining methods require Valid(). The views that they return last until the cursor moves.
  virtual Status Next() = 0;
  virtual Status Prev() = 0;
  virtual std::string_view key() = 0;
  virtual bool deleted() const = 0;
  // Sets row[column] for at least the listed columns; `row` has room for all of the schema's.
  virtual Status Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) = 0;

  struct Lookahead {
    std::size_t count = 0;
    bool forward = true;
    std::string_view prefix;
    std::span<const std::uint32_t> columns;
  };
  // Visits up to `count` live entries within the prefix that are likely to come next, as far as
  // that is cheap. The cursor does not move.
  virtual Status VisitAhead(const Lookahead& /*ahead*/,
                            const std::function<void(format::Row)>& /*visit*/) {
    return {};
  }
};

// Whether a key that begins with `prefix` can lie between two keys, both included.
inline bool RangeMayContain(std::string_view first, std::string_view last,
                            std::string_view prefix) {
  return last >= prefix && first.substr(0, prefix.size()) <= prefix;
}

}  // namespace coldbase::db

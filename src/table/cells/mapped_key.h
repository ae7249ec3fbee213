#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cells/design.h"
#include "table/cells/cell_codec.h"
#include "table/cells/row_key_filter.h"
#include "table/codec/key_part_codec.h"
#include "table/layout/key_search.h"

namespace coldbase::table {

// The PRIMARY KEY of a mapped table. The rows are in the order of their row keys, which need not be
// SQL's order. So a range is found by reading a wider range and testing each row. Thread-safe.
class MappedKey {
 public:
  // A range of row keys, or of their entries' keys, that covers an SQL range.
  struct Bounds {
    std::string from;
    std::string to;  // Empty for no bound.
    std::optional<RowKeyFilter> filter;
  };

  // `slots` and `codecs` are indexed by field. Fails unless the table's only key is the one that
  // the mapping implies.
  static Result<MappedKey> For(const TableSpec& spec, const cells::Design& design,
                               const std::vector<cells::Slot>& slots,
                               const std::vector<CellCodec>& codecs);

  std::size_t parts() const { return parts_.size(); }
  std::size_t PartsIn(std::size_t image_bytes) const;
  // Whether row keys sort as SQL's values do.
  bool ordered() const { return ordered_; }
  // Whether each value of the whole key has only one spelling as a row key.
  bool exact() const;

  // Returns the primary index's key for a whole SQL key, spelled exactly as given. Returns nullopt
  // if no row key can have that spelling.
  std::optional<std::string> EntryKey(Host& host, const format::Schema& schema,
                                      const Byte* image) const;
  // Returns bounds in the primary index that cover the keys from `low` to `high`, both included.
  Bounds CoverRange(Host& host, const format::Schema& schema, KeyImage low, KeyImage high) const;

  // The results compare bytewise as SQL compares the keys.
  std::string SortKey(KeyImage image) const;
  std::string SortKey(const Byte* record, std::size_t parts) const;

 private:
  // How the order of a part's bytes follows that of its values.
  enum class Order : std::uint8_t {
    kNone,      // The orders are unrelated, and equal values may have different bytes.
    kEquality,  // Equal values are the same bytes.
    kFixed,     // All values have one length, and the orders agree.
    kFromZero,  // Like kFixed, but negative numbers come last.
    kBytewise,  // A string that compares as its bytes do.
    kPadded,    // Like kBytewise, after padding with spaces.
    kIgnoresCase,
  };

  struct Part {
    cells::Slot slot;
    CellCodec cell;
    KeyPartCodec sort;
    Order order = Order::kNone;
    std::uint32_t image_offset = 0;
    std::uint32_t value_bytes = 0;  // In the image, without its length.
    std::size_t record_offset = 0;
    std::size_t length_bytes = 0;  // Of a VARCHAR's length in the record. Zero for other types.

    bool exact() const { return order >= Order::kEquality && order <= Order::kBytewise; }
  };

  static Order OrderOf(const Column& column, const Charset::Traits& charset,
                       const cells::Slot& slot);
  // Converts part `i` of the key image to the bytes of its cell. A string that serves `as_bound` is
  // not converted, so only the start of it that reads the same in UTF-8 can be relied on.
  std::optional<std::string> CellOfPart(Host& host, const Byte* image, std::size_t i,
                                        bool as_bound) const;
  // Whether `low` and `high` are equal in all parts up to and including part `i`.
  bool IsFixed(KeyImage low, KeyImage high, std::size_t i) const;
  // Returns bounds for the row keys that begin with `stem` and continue with a part `i` that is in
  // range.
  Bounds CoverPartRange(Host& host, const std::string& stem, KeyImage low, KeyImage high,
                        std::size_t i) const;

  std::vector<Part> parts_;
  std::size_t row_key_parts_ = 0;
  std::size_t record_bytes_ = 0;
  std::string separator_;
  format::Schema sort_schema_;
  bool ordered_ = false;
};

}  // namespace coldbase::table

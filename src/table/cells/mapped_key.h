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

// The PRIMARY KEY of a mapped table. Its rows lie in the order of their row keys, which need not be
// SQL's, so a range is found by reading a wider one and testing each row. It serves every thread.
class MappedKey {
 public:
  // Row keys, or their entries' keys, that take in a range.
  struct Bounds {
    std::string from;
    std::string to;  // Empty for no bound.
    std::optional<RowKeyFilter> filter;
  };

  // `slots` and `codecs` are by field. Refuses any other key than the mapping's.
  static Result<MappedKey> For(const TableSpec& spec, const cells::Design& design,
                               const std::vector<cells::Slot>& slots,
                               const std::vector<CellCodec>& codecs);

  std::size_t parts() const { return parts_.size(); }
  std::size_t PartsIn(std::size_t image_bytes) const;
  // Whether row keys sort as SQL's values do.
  bool ordered() const { return ordered_; }
  // Whether only one row key can equal a whole key.
  bool exact() const;

  // The primary index's key for a whole key, spelled as given. Nullopt if no row key can be that.
  std::optional<std::string> EntryKey(Host& host, const format::Schema& schema,
                                      const Byte* image) const;
  // Of the primary index, around the keys from `low` to `high`, both included.
  Bounds Around(Host& host, const format::Schema& schema, KeyImage low, KeyImage high) const;

  // These compare bytewise as SQL compares the keys.
  std::string SortKey(KeyImage image) const;
  std::string SortKey(const Byte* record, std::size_t parts) const;

 private:
  // How the order of a part's bytes follows that of its values.
  enum class Order : std::uint8_t {
    kNone,      // Nor are equal values always the same bytes.
    kEquality,  // Equal values are the same bytes.
    kFixed,     // All of one length, and in order.
    kFromZero,  // Likewise, but negative numbers come last.
    kBytewise,  // A string that compares as its bytes do.
    kPadded,    // Likewise, after padding with spaces.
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
  // Part `i` as its cell. A string is taken as far as it reads the same in UTF-8.
  std::optional<std::string> CellOfPart(Host& host, const Byte* image, std::size_t i,
                                        bool as_bound) const;
  bool IsFixed(KeyImage low, KeyImage high, std::size_t i) const;
  // Row keys that begin with `stem`, and go on with part `i` in range.
  Bounds AroundPart(Host& host, const std::string& stem, KeyImage low, KeyImage high,
                    std::size_t i) const;

  std::vector<Part> parts_;
  std::size_t row_key_parts_ = 0;
  std::size_t record_bytes_ = 0;
  std::string separator_;
  format::Schema sort_schema_;
  bool ordered_ = false;
};

}  // namespace coldbase::table

// One column of a data block. It is stored as pages, so that reading a row decodes only a small
// part of the block.
//
// A column with many repeated values also has a dictionary, which is a list of pages too. The pages
// of its rows then hold codes, which are positions in the dictionary.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "format/page.h"

namespace coldbase::format {

// The first byte of a column that has several pages. A column of one page starts with that page's
// ColumnKind instead.
inline constexpr std::uint8_t kPagedColumn = 0x80;

// A list of values in pages, each of which is decoded on first use and then kept. Thread-safe.
class PageList {
 public:
  PageList() = default;
  // Finds the pages. Calls reader.Reject() if the list is malformed.
  PageList(ByteReader& reader, std::size_t values);
  PageList(std::string_view only_page, std::size_t values);
  PageList(Page only_page, std::size_t values);

  std::size_t values() const { return values_; }
  // Returns null unless the page of this value has been decoded.
  const Page* PageOf(std::size_t index) const {
    return slots_[index >> shift_].page.load(std::memory_order_acquire);
  }
  std::size_t PlaceInPage(std::size_t index) const { return index & mask_; }
  // The index of the first value of the next page.
  std::size_t NextPageAfter(std::size_t index) const { return (index | mask_) + 1; }

  // Decodes the page of this value, and does not keep it.
  Result<Page> Read(std::size_t index) const;
  // Keeps the page, unless another thread has been quicker. Returns the memory that it now takes.
  std::size_t Keep(std::size_t index, Page page) const;

  std::size_t SlotBytes() const { return slots_.size() * sizeof(Slot); }

 private:
  struct Slot {
    std::string_view stored;
    std::atomic<const Page*> page = nullptr;  // Owned.

    ~Slot() { delete page.load(); }
  };

  static constexpr unsigned kMaxShift = 16;

  std::size_t values_ = 0;
  unsigned shift_ = kMaxShift;  // A page has 2^shift values, and the last may have fewer.
  std::size_t mask_ = (std::size_t{1} << kMaxShift) - 1;
  mutable std::vector<Slot> slots_;
};

// Gives random access to a column. Thread-safe.
class DecodedColumn {
 public:
  // Finds the pages of what ColumnBuilder::AppendTo appended, and decodes none. `stored` must
  // outlive the column, and the kWordBytes that follow it must be readable.
  static Result<std::unique_ptr<DecodedColumn>> Open(std::string_view stored, std::size_t rows);
  // A column whose rows all have this value.
  static std::unique_ptr<DecodedColumn> Repeating(ColumnKind kind, const Value& value,
                                                  std::size_t rows);

  ColumnKind kind() const { return kind_; }

  // Sets `value` and returns true if the pages that the row needs have been decoded. The bytes
  // point into this column.
  [[gnu::always_inline]] bool TryAt(std::size_t row, Value& value) const {
    const Page* page = rows_.PageOf(row);
    if (page == nullptr) return false;
    std::size_t place = rows_.PlaceInPage(row);
    if (has_dictionary() && !page->null(place)) {
      const std::size_t code = page->number(place);
      page = dictionary_.PageOf(code);
      if (page == nullptr) return false;
      place = dictionary_.PlaceInPage(code);
    }
    value = page->At(place);
    return true;
  }

  // These decode pages, and add the memory that those take to `decoded_bytes`. DecodeRow decodes
  // only what one row needs, whereas DecodeRows decodes the whole dictionary.
  Status DecodeRow(std::size_t row, std::size_t& decoded_bytes) const;
  Status DecodeRows(std::size_t first, std::size_t end, std::size_t& decoded_bytes) const;

  // The next three methods require that the row has been decoded.
  Value At(std::size_t row) const {
    Value value;
    TryAt(row, value);
    return value;
  }
  bool null(std::size_t row) const { return rows_.PageOf(row)->null(rows_.PlaceInPage(row)); }
  // The row must not be null. Returns its integer or, in a column of bytes, a number that only
  // equal strings of this column share. Equal strings may also have different numbers.
  std::uint64_t number(std::size_t row) const {
    const std::size_t place = rows_.PlaceInPage(row);
    const std::uint64_t number = rows_.PageOf(row)->number(place);
    if (kind_ == ColumnKind::kBytes) return has_dictionary() ? number : row - place + number;
    if (!has_dictionary()) return number;
    return dictionary_.PageOf(number)->number(dictionary_.PlaceInPage(number));
  }

  // Leaves out the decoded pages.
  std::size_t MemoryBytes() const {
    return sizeof(*this) + rows_.SlotBytes() + dictionary_.SlotBytes();
  }

 private:
  bool has_dictionary() const { return dictionary_.values() != 0; }
  Status DecodeRowPage(std::size_t row, std::size_t& decoded_bytes) const;
  Status DecodeDictionaryPage(std::size_t code, std::size_t& decoded_bytes) const;

  ColumnKind kind_ = ColumnKind::kInteger;
  PageList rows_;
  PageList dictionary_;
  mutable std::atomic<bool> dictionary_decoded_ = false;
};

}  // namespace coldbase::format

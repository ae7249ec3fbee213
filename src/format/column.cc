#include "format/column.h"

#include <algorithm>
#include <utility>

#include "format/errors.h"

namespace coldbase::format {

PageList::PageList(ByteReader& reader, std::size_t values)
    : values_(values), shift_(reader.Fixed(1)) {
  if (shift_ > kMaxShift) reader.Reject();
  if (!reader.ok()) return;
  mask_ = (std::size_t{1} << shift_) - 1;
  const std::size_t pages = (values + mask_) >> shift_;
  if (pages > reader.rest().size()) reader.Reject();
  if (!reader.ok()) return;
  slots_ = std::vector<Slot>(pages);
  for (Slot& slot : slots_) slot.stored = reader.Sized();
}

PageList::PageList(std::string_view only_page, std::size_t values) : values_(values), slots_(1) {
  slots_.front().stored = only_page;
}

PageList::PageList(Page only_page, std::size_t values) : values_(values), slots_(1) {
  Keep(0, std::move(only_page));
}

Result<Page> PageList::Read(std::size_t index) const {
  const std::size_t end = std::min(NextPageAfter(index), values_);
  return Page::Read(slots_[index >> shift_].stored, end - (index & ~mask_));
}

std::size_t PageList::Keep(std::size_t index, Page page) const {
  auto kept = std::make_unique<const Page>(std::move(page));
  const Page* absent = nullptr;
  if (!slots_[index >> shift_].page.compare_exchange_strong(absent, kept.get())) return 0;
  return kept.release()->MemoryBytes();
}

Result<std::unique_ptr<DecodedColumn>> DecodedColumn::Open(std::string_view stored,
                                                           std::size_t rows) {
  ByteReader reader(stored);
  auto column = std::make_unique<DecodedColumn>();
  std::uint64_t kind = reader.Fixed(1);
  if (kind != kPagedColumn) {
    column->rows_ = PageList(stored, rows);
  } else {
    kind = reader.Fixed(1);
    const std::uint64_t entries = reader.Varint();
    if (entries > rows) return Malformed("dictionary");
    if (entries > 0) column->dictionary_ = PageList(reader, entries);
    column->rows_ = PageList(reader, rows);
    if (!reader.Finished()) return Malformed("column");
  }
  if (kind > static_cast<std::uint8_t>(ColumnKind::kBytes)) return Unknown("column kind", kind);
  column->kind_ = static_cast<ColumnKind>(kind);
  return column;
}

std::unique_ptr<DecodedColumn> DecodedColumn::Repeating(ColumnKind kind, const Value& value,
                                                        std::size_t rows) {
  auto column = std::make_unique<DecodedColumn>();
  column->kind_ = kind;
  column->rows_ = PageList(Page::Repeating(kind, value, rows), rows);
  return column;
}

Status DecodedColumn::DecodeRowPage(std::size_t row, std::size_t& decoded_bytes) const {
  if (rows_.PageOf(row) != nullptr) return {};
  CB_ASSIGN(Page page, rows_.Read(row));
  if (page.kind() != (has_dictionary() ? ColumnKind::kInteger : kind_)) return Malformed("page");
  if (has_dictionary()) {
    const std::size_t first = row - rows_.PlaceInPage(row);
    const std::size_t count = std::min(rows_.NextPageAfter(row), rows_.values()) - first;
    std::uint64_t greatest = 0;
    for (std::size_t i = 0; i < count; ++i) greatest = std::max(greatest, page.number(i));
    if (greatest >= dictionary_.values()) return Malformed("dictionary code");
  }
  decoded_bytes += rows_.Keep(row, std::move(page));
  return {};
}

Status DecodedColumn::DecodeDictionaryPage(std::size_t code, std::size_t& decoded_bytes) const {
  if (dictionary_.PageOf(code) != nullptr) return {};
  CB_ASSIGN(Page page, dictionary_.Read(code));
  if (page.kind() != kind_ || page.has_nulls()) return Malformed("dictionary");
  decoded_bytes += dictionary_.Keep(code, std::move(page));
  return {};
}

Status DecodedColumn::DecodeRow(std::size_t row, std::size_t& decoded_bytes) const {
  CB_TRY(DecodeRowPage(row, decoded_bytes));
  if (!has_dictionary() || null(row)) return {};
  return DecodeDictionaryPage(rows_.PageOf(row)->number(rows_.PlaceInPage(row)), decoded_bytes);
}

Status DecodedColumn::DecodeRows(std::size_t first, std::size_t end,
                                 std::size_t& decoded_bytes) const {
  for (std::size_t row = first; row < end; row = rows_.NextPageAfter(row)) {
    CB_TRY(DecodeRowPage(row, decoded_bytes));
  }
  if (!has_dictionary() || dictionary_decoded_.load(std::memory_order_acquire)) return {};
  for (std::size_t code = 0; code < dictionary_.values(); code = dictionary_.NextPageAfter(code)) {
    CB_TRY(DecodeDictionaryPage(code, decoded_bytes));
  }
  dictionary_decoded_.store(true, std::memory_order_release);
  return {};
}

}  // namespace coldbase::format

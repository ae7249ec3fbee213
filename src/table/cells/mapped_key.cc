#include "table/cells/mapped_key.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "format/key.h"
#include "table/codec/record_bytes.h"

namespace coldbase::table {
namespace {

using cells::Role;

bool IsUtf8Already(std::string_view charset) {
  return charset.starts_with("utf8") || charset == "ascii" || charset == "binary";
}

// Whether, in this collation, a printable ASCII character equals only itself and its other case,
// and is part of no contraction.
bool OnlyFoldsCase(std::string_view collation) {
  const std::string_view rules = collation.substr(collation.find('_') + 1);
  return collation == "latin1_swedish_ci" ||
         (collation.starts_with("utf8") &&
          (rules.starts_with("general_") || rules.starts_with("unicode_") ||
           rules == "uca1400_ai_ci")) ||
         collation == "ascii_general_ci" || collation == "latin1_general_ci";
}

std::string_view PrefixBefore(std::string_view text, bool (*stops)(char)) {
  return {text.begin(), std::ranges::find_if(text, stops)};
}

std::string_view CommonPrefix(std::string_view left, std::string_view right) {
  return {left.begin(), std::ranges::mismatch(left, right).in1};
}

std::vector<std::uint32_t> KeyFields(const cells::Design& design,
                                     const std::vector<cells::Slot>& slots) {
  std::vector<std::uint32_t> fields;
  for (const Role role : {Role::kKeyPart, Role::kQualifier, Role::kTimestamp}) {
    for (std::uint32_t field = 0; field < slots.size(); ++field) {
      if (slots[field].role == role && design.IsInKey(role)) fields.push_back(field);
    }
  }
  return fields;
}

}  // namespace

MappedKey::Order MappedKey::OrderOf(const Column& column, const Charset::Traits& charset,
                                    const cells::Slot& slot) {
  if (column.encoding == Encoding::kFloat) return Order::kNone;
  if (slot.width != 0) return column.is_signed ? Order::kFromZero : Order::kFixed;
  if (column.is_temporal() && column.type != SqlType::kTime) return Order::kFixed;
  const bool varying = column.encoding == Encoding::kCounted;
  if (!varying && column.encoding != Encoding::kPadded) return Order::kEquality;
  if (column.charset == "binary") return varying ? Order::kBytewise : Order::kFixed;
  if (OnlyFoldsCase(column.collation)) return Order::kIgnoresCase;
  if (!charset.sorts_by_code) return Order::kNone;
  if (!IsUtf8Already(column.charset))
    return column.charset == "latin1" ? Order::kIgnoresCase : Order::kNone;
  return !charset.pads && varying ? Order::kBytewise : Order::kPadded;
}

Result<MappedKey> MappedKey::For(const TableSpec& spec, const cells::Design& design,
                                 const std::vector<cells::Slot>& slots,
                                 const std::vector<CellCodec>& codecs) {
  const std::vector<std::uint32_t> fields = KeyFields(design, slots);
  Failure unsupported = Fail(
      ErrorCode::kUnsupported,
      fmt::format(
          "a table with MAPPING supports one index only: PRIMARY KEY ({}), whole and ascending",
          Join(fields, ", ",
               [&](std::uint32_t field) { return "`" + slots[field].column + "`"; })));
  const std::vector<Key>& keys = spec.schema.keys;
  if (keys.size() != 1 || !keys.front().primary || keys.front().parts.size() != fields.size())
    return unsupported;

  MappedKey key;
  key.separator_ = design.separator;
  key.record_bytes_ = spec.default_record.size();
  std::uint32_t offset = 0;
  for (std::uint32_t i = 0; i < fields.size(); ++i) {
    const KeyPart& declared = keys.front().parts[i];
    CB_ASSIGN(const KeyPartCodec sort, KeyPartCodec::For(spec, declared, false));
    if (declared.field != fields[i] || !sort.covers_field() || declared.descending)
      return unsupported;
    const Column& column = spec.column(declared.field);
    const FieldSpec& field = spec.fields[declared.field];
    const cells::Slot& slot = slots[declared.field];
    key.sort_schema_.columns.push_back(sort.column());
    key.sort_schema_.key.push_back({i});
    key.parts_.push_back({.slot = slot,
                          .cell = codecs[declared.field],
                          .sort = sort,
                          .order = OrderOf(column, field.charset->traits(), slot),
                          .image_offset = offset,
                          .value_bytes = declared.bytes,
                          .record_offset = field.offset,
                          .length_bytes = column.encoding == Encoding::kCounted
                                              ? column.record_bytes - column.length
                                              : 0});
    offset += sort.image_bytes();
    if (slot.role == Role::kKeyPart) ++key.row_key_parts_;
  }
  const Part& first = key.parts_.front();
  key.ordered_ =
      fields.size() == 1 && (first.order == Order::kBytewise || first.order == Order::kFixed);
  return key;
}

std::size_t MappedKey::PartsIn(std::size_t image_bytes) const {
  return std::ranges::count_if(parts_,
                               [&](const Part& part) { return part.image_offset < image_bytes; });
}

bool MappedKey::exact() const { return std::ranges::all_of(parts_, &Part::exact); }

std::optional<std::string> MappedKey::CellOfPart(Host& host, const Byte* image, std::size_t i,
                                                 bool as_bound) const {
  const Part& part = parts_[i];
  std::string_view value = ViewOf(image + part.image_offset, part.value_bytes);
  if (part.length_bytes != 0) {
    const std::size_t size = LoadLittle(image + part.image_offset, kKeyLengthBytes);
    value = ViewOf(image + part.image_offset + kKeyLengthBytes, std::min(size, value.size()));
  }
  // The bounds that the server makes from a LIKE need not be valid text, so they stay as they are.
  if (part.order == Order::kBytewise || (as_bound && part.order > Order::kBytewise))
    return std::string(value);

  std::vector<Byte> record(record_bytes_);
  Byte* const field = record.data() + part.record_offset;
  if (part.length_bytes != 0) StoreLittle(field, value.size(), part.length_bytes);
  std::ranges::copy(value, field + part.length_bytes);
  std::string scratch;
  const std::optional<format::Value> cell = part.cell.Read(host, record.data(), scratch);
  if (!cell) return std::nullopt;
  return std::string(cell->bytes);
}

std::optional<std::string> MappedKey::EntryKey(Host& host, const format::Schema& schema,
                                               const Byte* image) const {
  std::string row_key;
  std::string key;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const std::optional<std::string> text = CellOfPart(host, image, i, false);
    if (!text) return std::nullopt;
    if (i + 1 < row_key_parts_) {
      // If the value contains the separator, the joined key would be that of a row with other
      // values.
      if (parts_[i].slot.width == 0 && (*text + separator_).find(separator_) != text->size())
        return std::nullopt;
      row_key += *text + separator_;
    } else if (i + 1 == row_key_parts_) {
      format::AppendKeyPart(key, schema, 0, format::Value::Bytes(row_key + *text));
    } else if (i == row_key_parts_) {
      format::AppendKeyPart(key, schema, 1, format::Value::Bytes(*text));
    } else {
      format::AppendKeyPart(key, schema, 2,
                            format::Value::Integer(ParseInteger(*text).value_or(-1)));
    }
  }
  return key;
}

std::string MappedKey::SortKey(KeyImage image) const {
  std::string key;
  std::string scratch;
  for (std::size_t i = 0; i < image.parts; ++i) {
    format::AppendKeyPart(key, sort_schema_, i,
                          parts_[i].sort.FromKey(image.bytes + parts_[i].image_offset, scratch));
  }
  return key;
}

std::string MappedKey::SortKey(const Byte* record, std::size_t parts) const {
  std::string key;
  std::string scratch;
  for (std::size_t i = 0; i < parts; ++i)
    format::AppendKeyPart(key, sort_schema_, i, parts_[i].sort.FromRecord(record, scratch));
  return key;
}

bool MappedKey::IsFixed(KeyImage low, KeyImage high, std::size_t i) const {
  return i < low.parts && i < high.parts &&
         SortKey({low.bytes, i + 1}) == SortKey({high.bytes, i + 1});
}

MappedKey::Bounds MappedKey::CoverRange(Host& host, const format::Schema& schema, KeyImage low,
                                        KeyImage high) const {
  const auto fixed_text = [&](std::size_t i) {
    return i < parts_.size() && parts_[i].exact() && IsFixed(low, high, i)
               ? CellOfPart(host, low.bytes, i, false)
               : std::nullopt;
  };
  const auto entry_key = [&](std::size_t part, const std::string& bytes) {
    std::string key;
    format::AppendKeyPart(key, schema, part, format::Value::Bytes(bytes));
    return key;
  };
  std::string stem;
  for (std::size_t i = 0; i < row_key_parts_; ++i) {
    const std::optional<std::string> text = fixed_text(i);
    if (!text) {
      Bounds bounds = CoverPartRange(host, stem, low, high, i);
      bounds.from = entry_key(0, bounds.from);
      if (!bounds.to.empty()) bounds.to = entry_key(0, bounds.to);
      return bounds;
    }
    stem += *text + (i + 1 < row_key_parts_ ? separator_ : "");
  }
  std::string key = entry_key(0, stem);
  if (const auto qualifier = fixed_text(row_key_parts_)) key += entry_key(1, *qualifier);
  return {key, PrefixEnd(key)};
}

MappedKey::Bounds MappedKey::CoverPartRange(Host& host, const std::string& stem, KeyImage low,
                                            KeyImage high, std::size_t i) const {
  const Order order = parts_[i].order;
  Bounds bounds{stem, PrefixEnd(stem)};
  if (order <= Order::kEquality) return bounds;
  std::optional<std::string> min =
      i < low.parts ? CellOfPart(host, low.bytes, i, true) : std::nullopt;
  std::optional<std::string> max =
      i < high.parts ? CellOfPart(host, high.bytes, i, true) : std::nullopt;
  const std::string separator = i + 1 < row_key_parts_ ? separator_ : "";

  if (order > Order::kBytewise && min && max) {
    const auto unprintable = [](char letter) { return letter <= ' ' || letter > '~'; };
    RowKeyFilter& filter = bounds.filter.emplace();
    filter.stem = stem;
    filter.text = PrefixBefore(CommonPrefix(*min, *max), unprintable);
    filter.folds = order == Order::kIgnoresCase;
    filter.whole = IsFixed(low, high, i) &&
                   min->find_first_not_of(' ', filter.text.size()) == std::string::npos;
    filter.separator = separator;
  }
  if (order == Order::kIgnoresCase) return bounds;
  if (order == Order::kFromZero) {
    const auto negative = [](const std::string& number) { return (number.front() & 0x80) != 0; };
    if (!min || (negative(*min) && (!max || !negative(*max)))) return bounds;
    if (!max && !negative(*min)) max = "\x7F";
  }
  // SQL pads with spaces, so a shorter value sorts above one that continues with a control
  // character. Its bytes sort below, so cut the lower bound at the first space or control
  // character.
  if (order == Order::kPadded && min)
    min = std::string(
        PrefixBefore(*min, [](char letter) { return static_cast<Byte>(letter) <= ' '; }));
  if (min) bounds.from = stem + *min;
  if (!max) return bounds;
  if (order == Order::kPadded) max->erase(max->find_last_not_of(' ') + 1);
  std::string last = stem + *max;
  // A shorter value is followed by the separator, which may sort above the rest of `max`.
  if (order >= Order::kBytewise && !separator.empty()) {
    for (std::size_t size = CommonPrefix(min.value_or(""), *max).size(); size < max->size();
         ++size) {
      const std::string shorter = std::string(stem).append(*max, 0, size).append(separator);
      if (last.starts_with(shorter) || (shorter > last && !shorter.starts_with(last)))
        last = shorter;
    }
  }
  bounds.to = PrefixEnd(last);
  return bounds;
}

}  // namespace coldbase::table

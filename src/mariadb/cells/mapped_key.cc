#include "mariadb/cells/mapped_key.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "format/key.h"
#include "mariadb/codec/record_bytes.h"

namespace coldbase::mariadb {
namespace {

using cells::Role;

bool IsUtf8Already(const CHARSET_INFO& charset) {
  const std::string_view name = charset.cs_name.str;
  return name.starts_with("utf8") || name == "ascii" || name == "binary";
}

// In these, each printable ASCII character equals no other, but for letter case, and joins with
// none.
bool OnlyFoldsCase(std::string_view collation) {
  const std::string_view rules = collation.substr(collation.find('_') + 1);
  return collation == "latin1_swedish_ci" ||
         (collation.starts_with("utf8") &&
          (rules.starts_with("general_") || rules.starts_with("unicode_") ||
           rules == "uca1400_ai_ci")) ||
         collation == "ascii_general_ci" || collation == "latin1_general_ci";
}

std::string_view Before(std::string_view text, bool (*stops)(char)) {
  return {text.begin(), std::ranges::find_if(text, stops)};
}

std::string_view CommonStart(std::string_view left, std::string_view right) {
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

MappedKey::Order MappedKey::OrderOf(const Field& field, const cells::Slot& slot) {
  const enum_field_types type = field.real_type();
  if (type == MYSQL_TYPE_FLOAT || type == MYSQL_TYPE_DOUBLE) return Order::kNone;
  if (slot.width != 0) return (field.flags & UNSIGNED_FLAG) != 0 ? Order::kFixed : Order::kFromZero;
  if (type == MYSQL_TYPE_NEWDATE || type == MYSQL_TYPE_DATETIME2 || type == MYSQL_TYPE_TIMESTAMP2)
    return Order::kFixed;
  if ((type != MYSQL_TYPE_VARCHAR && type != MYSQL_TYPE_STRING) || IsAddress(field))
    return Order::kEquality;
  const CHARSET_INFO& charset = *field.charset();
  if (&charset == &my_charset_bin)
    return type == MYSQL_TYPE_VARCHAR ? Order::kBytewise : Order::kFixed;
  if (OnlyFoldsCase(charset.coll_name.str)) return Order::kIgnoresCase;
  if ((charset.state & MY_CS_BINSORT) == 0) return Order::kNone;
  if (!IsUtf8Already(charset))
    return std::string_view(charset.cs_name.str) == "latin1" ? Order::kIgnoresCase : Order::kNone;
  return (charset.state & MY_CS_NOPAD) != 0 && type == MYSQL_TYPE_VARCHAR ? Order::kBytewise
                                                                          : Order::kPadded;
}

Result<MappedKey> MappedKey::For(const TABLE& table, const cells::Design& design,
                                 const std::vector<cells::Slot>& slots,
                                 const std::vector<CellCodec>& codecs) {
  const std::vector<std::uint32_t> fields = KeyFields(design, slots);
  Failure misfit = Fail(
      ErrorCode::kUnsupported,
      fmt::format(
          "a table with MAPPING supports one index only: PRIMARY KEY ({}), whole and ascending",
          Join(fields, ", ",
               [&](std::uint32_t field) { return "`" + slots[field].column + "`"; })));
  if (table.s->keys != 1 || table.s->primary_key != 0 ||
      table.key_info->user_defined_key_parts != fields.size())
    return misfit;
  MappedKey key;
  key.separator_ = design.separator;
  std::uint32_t offset = 0;
  for (std::uint32_t i = 0; i < fields.size(); ++i) {
    const KEY_PART_INFO& info = table.key_info->key_part[i];
    CB_ASSIGN(KeyPartCodec sort, KeyPartCodec::For(info, false));
    if (info.fieldnr - 1U != fields[i] || !sort.covers_field() ||
        (info.key_part_flag & HA_REVERSE_SORT) != 0)
      return misfit;
    const cells::Slot& slot = slots[fields[i]];
    key.sort_schema_.columns.push_back(sort.column());
    key.sort_schema_.key.push_back({i});
    key.parts_.push_back(
        {slot, codecs[fields[i]], std::move(sort), OrderOf(*table.field[fields[i]], slot), offset});
    offset += info.store_length;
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

std::optional<std::string> MappedKey::Spell(const TABLE& table, const uchar* image, std::size_t i,
                                            bool as_bound) const {
  const Part& part = parts_[i];
  const KEY_PART_INFO& info = table.key_info->key_part[i];
  const uchar* bytes = image + part.image_offset;
  const bool counted = info.field->real_type() == MYSQL_TYPE_VARCHAR;
  const std::size_t size =
      counted ? std::min<std::size_t>(LoadLittle(bytes, HA_KEY_BLOB_LENGTH), info.length)
              : info.length;
  // The ends of a LIKE need not be text at all.
  if (part.order == Order::kBytewise || (as_bound && part.order > Order::kBytewise)) {
    return std::string(ViewOf(bytes + (counted ? HA_KEY_BLOB_LENGTH : 0), size));
  }
  std::vector<uchar> record(table.s->reclength);
  uchar* field = record.data() + info.field->offset(table.record[0]);
  const std::size_t length_bytes =
      counted ? info.field->pack_length() - info.field->field_length : 0;
  if (counted) StoreLittle(field, size, length_bytes);
  std::memcpy(field + length_bytes, bytes + (counted ? HA_KEY_BLOB_LENGTH : 0), size);
  std::string scratch;
  const std::optional<format::Value> cell = part.cell.Read(table, record.data(), scratch);
  if (!cell) return std::nullopt;
  return std::string(cell->bytes);
}

std::optional<std::string> MappedKey::EntryKey(const TABLE& table, const format::Schema& schema,
                                               const uchar* image) const {
  std::string row_key;
  std::string key;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const std::optional<std::string> text = Spell(table, image, i, false);
    if (!text) return std::nullopt;
    if (i + 1 < row_key_parts_) {
      // It would find the row of other values.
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

std::string MappedKey::SortKey(Image image) const {
  std::string key;
  std::string scratch;
  for (std::size_t i = 0; i < image.parts; ++i) {
    format::AppendKeyPart(key, sort_schema_, i,
                          parts_[i].sort.FromKey(image.bytes + parts_[i].image_offset, scratch));
  }
  return key;
}

std::string MappedKey::SortKey(const uchar* record, std::size_t parts) const {
  std::string key;
  std::string scratch;
  for (std::size_t i = 0; i < parts; ++i)
    format::AppendKeyPart(key, sort_schema_, i, parts_[i].sort.FromRecord(record, scratch));
  return key;
}

bool MappedKey::IsFixed(Image low, Image high, std::size_t i) const {
  return i < low.parts && i < high.parts &&
         SortKey({low.bytes, i + 1}) == SortKey({high.bytes, i + 1});
}

MappedKey::Bounds MappedKey::Around(const TABLE& table, const format::Schema& schema, Image low,
                                    Image high) const {
  const auto fixed_text = [&](std::size_t i) {
    return i < parts_.size() && parts_[i].exact() && IsFixed(low, high, i)
               ? Spell(table, low.bytes, i, false)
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
      Bounds bounds = AroundPart(table, stem, low, high, i);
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

MappedKey::Bounds MappedKey::AroundPart(const TABLE& table, const std::string& stem, Image low,
                                        Image high, std::size_t i) const {
  const Order order = parts_[i].order;
  Bounds bounds{stem, PrefixEnd(stem)};
  if (order <= Order::kEquality) return bounds;
  std::optional<std::string> least =
      i < low.parts ? Spell(table, low.bytes, i, true) : std::nullopt;
  std::optional<std::string> most =
      i < high.parts ? Spell(table, high.bytes, i, true) : std::nullopt;
  const std::string separator = i + 1 < row_key_parts_ ? separator_ : "";

  if (order > Order::kBytewise && least && most) {
    const auto unprintable = [](char letter) { return letter <= ' ' || letter > '~'; };
    KeySieve& sieve = bounds.sieve.emplace();
    sieve.stem = stem;
    sieve.text = Before(CommonStart(*least, *most), unprintable);
    sieve.folds = order == Order::kIgnoresCase;
    sieve.whole = IsFixed(low, high, i) &&
                  least->find_first_not_of(' ', sieve.text.size()) == std::string::npos;
    sieve.separator = separator;
  }
  if (order == Order::kIgnoresCase) return bounds;
  if (order == Order::kFromZero) {
    const auto negative = [](const std::string& number) { return (number.front() & 0x80) != 0; };
    if (!least || (negative(*least) && (!most || !negative(*most)))) return bounds;
    if (!most && !negative(*least)) most = "\x7F";
  }
  // Padding lifts a shorter value above one that goes on with a control character.
  if (order == Order::kPadded && least)
    least =
        std::string(Before(*least, [](char letter) { return static_cast<uchar>(letter) <= ' '; }));
  if (least) bounds.from = stem + *least;
  if (!most) return bounds;
  if (order == Order::kPadded) most->erase(most->find_last_not_of(' ') + 1);
  std::string last = stem + *most;
  // A shorter value is followed by the separator, which may sort above the rest of `most`.
  if (order >= Order::kBytewise && !separator.empty()) {
    for (std::size_t size = CommonStart(least.value_or(""), *most).size(); size < most->size();
         ++size) {
      const std::string shorter = std::string(stem).append(*most, 0, size).append(separator);
      if (last.starts_with(shorter) || (shorter > last && !shorter.starts_with(last)))
        last = shorter;
    }
  }
  bounds.to = PrefixEnd(last);
  return bounds;
}

}  // namespace coldbase::mariadb

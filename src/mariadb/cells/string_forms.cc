// Text, binary strings, ENUM and SET as cells.
#include <algorithm>
#include <charconv>
#include <map>
#include <vector>

#include "mariadb/cells/cell_form.h"

namespace coldbase::mariadb {
namespace {

// No UTF-8 has this byte. What follows it is the column's own form.
constexpr char kVerbatim = '\xFF';

bool IsAscii(std::string_view text) {
  char all = 0;
  for (const char letter : text) all |= letter;
  return (all & 0x80) == 0;
}

// False if a character is damaged, or has no equal.
bool Convert(std::string_view text, const CHARSET_INFO& from, const CHARSET_INFO& to,
             std::string& out) {
  uint errors = 0;
  out.resize((text.size() / from.mbminlen + 1) * to.mbmaxlen);
  out.resize(my_convert(out.data(), out.size(), &to, text.data(), text.size(), &from, &errors));
  return errors == 0;
}

// False unless the way back gives the same bytes.
bool ConvertExactly(std::string_view text, const CHARSET_INFO& from, const CHARSET_INFO& to,
                    std::string& out) {
  std::string back;
  return Convert(text, from, to, out) && Convert(out, to, from, back) && back == text;
}

class TextForm final : public CellForm {
 public:
  TextForm(const Field& field, bool mapped)
      : charset_(*field.charset()),
        most_characters_((field.flags & BLOB_FLAG) != 0 ? SIZE_MAX : field.char_length()),
        has_ascii_(my_charset_is_ascii_based(&charset_) != 0),
        utf8_(std::string_view(charset_.cs_name.str).starts_with("utf8")),
        mapped_(mapped) {}

  std::optional<std::string_view> ToCell(const format::Value& value,
                                         std::string& scratch) const override {
    const std::string_view text = value.bytes;
    if ((has_ascii_ && IsAscii(text)) || (utf8_ && Fits(text))) return text;
    // FromCell would take ASCII as it is, and sjis has two backslashes.
    if (!utf8_ && ConvertExactly(text, charset_, my_charset_utf8mb4_bin, scratch) &&
        !(has_ascii_ && IsAscii(scratch)))
      return scratch;
    if (mapped_) return std::nullopt;
    return scratch.assign(1, kVerbatim).append(text);
  }

  std::optional<format::Value> FromCell(std::string_view cell,
                                        std::string& scratch) const override {
    if (has_ascii_ && cell.size() <= most_characters_ && IsAscii(cell))
      return format::Value::Bytes(cell);
    if (!mapped_ && cell.starts_with(kVerbatim)) return format::Value::Bytes(cell.substr(1));
    if (!utf8_) {
      if (!Convert(cell, my_charset_utf8mb4_bin, charset_, scratch)) return std::nullopt;
      cell = scratch;
    }
    if (!Fits(cell)) return std::nullopt;
    return format::Value::Bytes(cell);
  }

 private:
  bool Fits(std::string_view text) const {
    return Well_formed_prefix(&charset_, text.data(), text.size(),
                              std::min(most_characters_, text.size()))
               .length() == text.size();
  }

  const CHARSET_INFO& charset_;
  const std::size_t most_characters_;
  const bool has_ascii_;
  const bool utf8_;
  const bool mapped_;
};

class BytesForm final : public CellForm {
 public:
  BytesForm(const Field& field, bool base64)
      : padded_bytes_(field.real_type() == MYSQL_TYPE_STRING ? field.pack_length() : 0),
        base64_(base64) {}

  std::optional<std::string_view> ToCell(const format::Value& value,
                                         std::string& scratch) const override {
    std::string_view bytes = value.bytes;
    if (bytes.size() < padded_bytes_)
      bytes = scratch.assign(bytes).append(padded_bytes_ - bytes.size(), '\0');
    if (!base64_ || bytes.empty()) return bytes;
    if (std::cmp_greater(bytes.size(), my_base64_encode_max_arg_length())) return std::nullopt;
    std::string text(my_base64_needed_encoded_length(static_cast<int>(bytes.size())), '\0');
    my_base64_encode(bytes.data(), bytes.size(), text.data());
    std::erase_if(text, [](char letter) { return letter == '\n' || letter == '\0'; });
    return scratch = std::move(text);
  }

  std::optional<format::Value> FromCell(std::string_view cell,
                                        std::string& scratch) const override {
    if (!base64_ || cell.empty()) return format::Value::Bytes(cell);
    scratch.resize(cell.size() + 3);
    const char* end = nullptr;
    const int size = my_base64_decode(cell.data(), cell.size(), scratch.data(), &end, 0);
    if (size < 0 || end != cell.data() + cell.size()) return std::nullopt;
    scratch.resize(size);
    return format::Value::Bytes(scratch);
  }

 private:
  const std::size_t padded_bytes_;
  const bool base64_;
};

class ChoiceForm final : public CellForm {
 public:
  explicit ChoiceForm(const Field& field) : set_(field.real_type() == MYSQL_TYPE_SET) {
    const TYPELIB& choices = MembersOf(field);
    for (std::size_t i = 0; i < choices.count; ++i) {
      const std::string_view label(choices.type_names[i], choices.type_lengths[i]);
      std::string& text = labels_.emplace_back(label);
      if (field.charset() != &my_charset_bin)
        Convert(label, *field.charset(), my_charset_utf8mb4_bin, text);
      if (!text.starts_with(kVerbatim))
        numbers_.try_emplace(text, set_ ? std::uint64_t{1} << i : i + 1);
    }
    numbers_.try_emplace("", 0);
  }

  std::optional<std::string_view> ToCell(const format::Value& value,
                                         std::string& scratch) const override {
    if (!set_ && value.integer != 0 && value.integer <= labels_.size())
      scratch = labels_[value.integer - 1];
    std::string_view gap;
    for (std::size_t i = 0; set_ && i < labels_.size(); ++i) {
      if ((value.integer >> i & 1) != 0) scratch.append(std::exchange(gap, ",")).append(labels_[i]);
    }
    if (NumberOf(scratch) != value.integer) scratch = kVerbatim + std::to_string(value.integer);
    return scratch;
  }

  std::optional<format::Value> FromCell(std::string_view cell,
                                        std::string& /*scratch*/) const override {
    std::optional<std::uint64_t> number = NumberOf(cell);
    if (cell.size() > 1 && cell.front() == kVerbatim) {
      const char* const end = cell.data() + cell.size();
      const std::uint64_t greatest = set_ ? UINT64_MAX >> (64 - labels_.size()) : labels_.size();
      if (std::from_chars(cell.data() + 1, end, number.emplace()).ptr != end || *number > greatest)
        return std::nullopt;
    }
    if (!number) return std::nullopt;
    return format::Value::Integer(*number);
  }

 private:
  std::optional<std::uint64_t> NumberOf(std::string_view text) const {
    if (set_ && text.empty()) return 0;
    for (std::uint64_t number = 0;;) {
      const std::size_t end = set_ ? text.find(',') : std::string_view::npos;
      const auto found = numbers_.find(text.substr(0, end));
      if (found == numbers_.end()) return std::nullopt;
      number |= found->second;
      if (end == std::string_view::npos) return number;
      text.remove_prefix(end + 1);
    }
  }

  const bool set_;
  std::vector<std::string> labels_;
  std::map<std::string, std::uint64_t, std::less<>> numbers_;
};

}  // namespace

std::unique_ptr<CellForm> StringForm(const Field& field, const cells::Slot& slot, bool mapped) {
  if (field.real_type() == MYSQL_TYPE_ENUM || field.real_type() == MYSQL_TYPE_SET)
    return std::make_unique<ChoiceForm>(field);
  if (field.cmp_type() != STRING_RESULT) return nullptr;
  if (field.charset() == &my_charset_bin)
    return std::make_unique<BytesForm>(field, mapped && !slot.binary);
  return std::make_unique<TextForm>(field, mapped);
}

}  // namespace coldbase::mariadb

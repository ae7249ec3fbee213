// Text, binary strings, ENUM and SET as cells.
#include <openssl/evp.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <vector>

#include "base/text.h"
#include "table/cells/cell_format.h"
#include "table/codec/record_bytes.h"

namespace coldbase::table {
namespace {

bool IsAscii(std::string_view text) {
  char all = 0;
  for (const char letter : text) all |= letter;
  return (all & 0x80) == 0;
}

// Standard Base64, with padding and without line breaks.
std::string ToBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<Byte*>(text.data()), BytesOf(bytes),
                              static_cast<int>(bytes.size())));
  return text;
}

// White space is ignored, since other programs break their lines.
bool FromBase64(std::string_view cell, std::string& bytes) {
  std::string text(cell);
  std::erase_if(text, [](Byte letter) { return std::isspace(letter) != 0; });
  // OpenSSL reads '=' as zero bits wherever it stands, and passes over a '-' at the end.
  const std::size_t padding = text.size() - std::min(text.find('='), text.size());
  if (padding > 2 || (padding > 0 && !text.ends_with('=')) || Contains(text, "-")) return false;
  bytes.resize(text.size());
  const int size = EVP_DecodeBlock(reinterpret_cast<Byte*>(bytes.data()), BytesOf(text),
                                   static_cast<int>(text.size()));
  if (size < 0) return false;
  bytes.resize(size - padding);
  return true;
}

class TextCell final : public CellFormat {
 public:
  TextCell(const Column& column, std::shared_ptr<const Charset> charset, bool mapped)
      : charset_(std::move(charset)),
        max_characters_(column.encoding == Encoding::kBlob
                            ? SIZE_MAX
                            : column.length / charset_->traits().max_bytes),
        has_ascii_(charset_->traits().has_ascii),
        utf8_(column.charset.starts_with("utf8")),
        mapped_(mapped) {}

  std::optional<std::string_view> ToCell(const format::Value& value,
                                         std::string& scratch) const override {
    const std::string_view text = value.bytes;
    if ((has_ascii_ && IsAscii(text)) || (utf8_ && Fits(text))) return text;
    // FromCell takes an ASCII cell as it is, so other text must not convert to pure ASCII. That can
    // happen in sjis, which has two backslashes.
    if (!utf8_ && ToUtf8Exactly(text, scratch) && !(has_ascii_ && IsAscii(scratch))) return scratch;
    if (mapped_) return std::nullopt;
    return scratch.assign(1, kVerbatim).append(text);
  }

  std::optional<format::Value> FromCell(std::string_view cell,
                                        std::string& scratch) const override {
    if (has_ascii_ && cell.size() <= max_characters_ && IsAscii(cell))
      return format::Value::Bytes(cell);
    if (!mapped_ && cell.starts_with(kVerbatim)) return format::Value::Bytes(cell.substr(1));
    if (!utf8_) {
      if (!charset_->FromUtf8(cell, scratch)) return std::nullopt;
      cell = scratch;
    }
    if (!Fits(cell)) return std::nullopt;
    return format::Value::Bytes(cell);
  }

 private:
  bool Fits(std::string_view text) const { return charset_->Fits(text, max_characters_); }

  // Returns false unless converting back gives the same bytes.
  bool ToUtf8Exactly(std::string_view text, std::string& out) const {
    std::string back;
    return charset_->ToUtf8(text, out) && charset_->FromUtf8(out, back) && back == text;
  }

  const std::shared_ptr<const Charset> charset_;
  const std::size_t max_characters_;
  const bool has_ascii_;
  const bool utf8_;
  const bool mapped_;
};

class BytesCell final : public CellFormat {
 public:
  BytesCell(const Column& column, bool base64)
      : padded_bytes_(column.type == SqlType::kChar ? column.record_bytes : 0), base64_(base64) {}

  std::optional<std::string_view> ToCell(const format::Value& value,
                                         std::string& scratch) const override {
    std::string_view bytes = value.bytes;
    if (bytes.size() < padded_bytes_)
      bytes = scratch.assign(bytes).append(padded_bytes_ - bytes.size(), '\0');
    if (!base64_ || bytes.empty()) return bytes;
    if (bytes.size() > INT32_MAX / 2) return std::nullopt;
    return scratch = ToBase64(bytes);
  }

  std::optional<format::Value> FromCell(std::string_view cell,
                                        std::string& scratch) const override {
    if (!base64_ || cell.empty()) return format::Value::Bytes(cell);
    if (!FromBase64(cell, scratch)) return std::nullopt;
    return format::Value::Bytes(scratch);
  }

 private:
  const std::size_t padded_bytes_;
  const bool base64_;
};

class ChoiceCell final : public CellFormat {
 public:
  explicit ChoiceCell(const Column& column)
      : set_(column.type == SqlType::kSet), labels_(column.members) {
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      const std::string& text = labels_[i];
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

std::unique_ptr<CellFormat> NewStringCell(const Column& column,
                                          std::shared_ptr<const Charset> charset,
                                          const cells::Slot& slot, bool mapped) {
  if (column.type == SqlType::kEnum || column.type == SqlType::kSet)
    return std::make_unique<ChoiceCell>(column);
  if (!column.is_string()) return nullptr;
  if (column.charset == "binary")
    return std::make_unique<BytesCell>(column, mapped && !slot.binary);
  return std::make_unique<TextCell>(column, std::move(charset), mapped);
}

}  // namespace coldbase::table

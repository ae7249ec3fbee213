#include "mariadb/table/server_charset.h"

#include <algorithm>

#include "mariadb/table/collation.h"

namespace coldbase::mariadb {
namespace {

class ServerCharset final : public table::Charset {
 public:
  explicit ServerCharset(const CHARSET_INFO& charset)
      : Charset(TraitsOf(charset)), charset_(charset) {}

  std::size_t PrefixBytes(std::string_view text, std::size_t characters) const override {
    return charset_.charpos(text.data(), text.data() + text.size(), characters);
  }
  bool Fits(std::string_view text, std::size_t characters) const override {
    const Well_formed_prefix prefix(&charset_, text.data(), text.size(),
                                    std::min(characters, text.size()));
    return prefix.length() == text.size();
  }
  bool ToUtf8(std::string_view text, std::string& out) const override {
    return ConvertText(text, charset_, my_charset_utf8mb4_bin, out);
  }
  bool FromUtf8(std::string_view text, std::string& out) const override {
    return ConvertText(text, my_charset_utf8mb4_bin, charset_, out);
  }
  Result<std::shared_ptr<const table::Collator>> NewCollator(
      std::size_t padded_characters) const override {
    CB_ASSIGN(Collation collation, Collation::For(charset_, padded_characters));
    return std::make_shared<const Collation>(std::move(collation));
  }

 private:
  const CHARSET_INFO& charset_;
};

}  // namespace

std::shared_ptr<const table::Charset> NewServerCharset(const CHARSET_INFO& charset) {
  return std::make_shared<const ServerCharset>(charset);
}

}  // namespace coldbase::mariadb

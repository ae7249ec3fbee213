#include "tiering/archived_table/checksum.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/bytes.h"
#include "base/text.h"
#include "sql_client/values.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kTimeKeyDigits = 14;

std::string_view WithoutPadding(std::string_view text, bool is_number) {
  if (Contains(text, ".")) {
    text = text.substr(0, text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
  }
  while (is_number && text.size() > 1 && text[0] == '0' && IsDigit(text[1])) text.remove_prefix(1);
  return text;
}

// Appends a form of the value that is the same for equal values, on any server and after the column
// has been widened.
void AppendCanonical(std::string& out, sql::Kind kind, std::string_view text) {
  switch (kind) {
    case sql::Kind::kInteger:
    case sql::Kind::kDecimal:
    case sql::Kind::kTimestamp:
      AppendSized(out, WithoutPadding(text, true));
      break;
    case sql::Kind::kDate:
    case sql::Kind::kTime:
      AppendSized(out, WithoutPadding(text, false));
      break;
    case sql::Kind::kFloat: {
      double number = 0;
      std::from_chars(text.data(), text.data() + text.size(), number);
      AppendFixed(out, std::bit_cast<std::uint64_t>(number == 0 ? 0.0 : number), 8);
      break;
    }
    case sql::Kind::kChoice:
      AppendSized(out, text.starts_with("0:") ? text : text.substr(text.find(':') + 1));
      break;
    default:
      AppendSized(out, text);
  }
}

}  // namespace

Checksum& Checksum::operator+=(const Checksum& other) {
  rows += other.rows;
  digest = {digest[0] + other.digest[0], digest[1] + other.digest[1]};
  return *this;
}

Checksum& Checksum::operator-=(const Checksum& other) {
  return *this += Checksum{-other.rows, {-other.digest[0], -other.digest[1]}};
}

std::string Checksum::DigestText() const {
  return fmt::format("{:016x}{:016x}", digest[0], digest[1]);
}

Checksum Checksum::Of(std::int64_t rows, std::string_view digest_text) {
  Checksum checksum{.rows = rows};
  for (std::uint64_t& half : checksum.digest) {
    const std::string_view digits = digest_text.substr(0, 16);
    std::from_chars(digits.data(), digits.data() + digits.size(), half, 16);
    digest_text.remove_prefix(digits.size());
  }
  return checksum;
}

std::optional<TimeKey> TimeKeyOf(const sql::Column& column, sql::Value exact_text) {
  if (!exact_text) return std::nullopt;
  const std::string_view whole = exact_text->substr(0, exact_text->find('.'));
  if (column.kind != sql::Kind::kDate) return ParseInteger(whole);
  TimeKey time_key = 0;
  std::size_t digits = 0;
  for (const char letter : whole) {
    if (IsDigit(letter) && ++digits <= kTimeKeyDigits) time_key = time_key * 10 + (letter - '0');
  }
  for (; digits < kTimeKeyDigits; ++digits) time_key *= 10;
  return time_key;
}

std::string TimeKeyLiteral(const sql::Column& column, TimeKey time_key) {
  if (column.kind != sql::Kind::kDate) return sql::Literal(column, std::to_string(time_key));
  const auto part = [&](TimeKey unit) { return time_key / unit % 100; };
  return fmt::format("'{:04}-{:02}-{:02} {:02}:{:02}:{:02}'", time_key / 10'000'000'000,
                     part(100'000'000), part(1'000'000), part(10'000), part(100), part(1));
}

Checksummer::Checksummer(sql::Columns columns, std::string_view time_column)
    : columns_(std::move(columns)) {
  const auto found = std::ranges::find(columns_, time_column, &sql::Column::name);
  if (found != columns_.end()) time_ = found - columns_.begin();
}

Checksum Checksummer::Hash(sql::Row row) {
  bytes_.clear();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    bytes_ += row[i] ? '\1' : '\0';
    if (row[i]) AppendCanonical(bytes_, columns_[i].kind, *row[i]);
  }
  const XXH128_hash_t hash = XXH3_128bits(bytes_.data(), bytes_.size());
  return {1, {hash.high64, hash.low64}};
}

void Checksummer::Add(sql::Row row, const Checksum& hash) {
  checksum_ += hash;
  const TimeKey time_key = time_ ? TimeKeyOf(columns_[*time_], row[*time_]).value_or(0) : 0;
  if (time_key <= 0) return;
  oldest_ = std::min(time_key, oldest_.value_or(time_key));
  newest_ = std::max(time_key, newest_.value_or(time_key));
}

}  // namespace coldbase::tiering

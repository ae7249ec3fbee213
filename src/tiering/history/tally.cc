#include "tiering/history/tally.h"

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

constexpr std::size_t kStampDigits = 14;

std::string_view WithoutPadding(std::string_view text, bool is_number) {
  if (Contains(text, ".")) {
    text = text.substr(0, text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
  }
  while (is_number && text.size() > 1 && text[0] == '0' && IsDigit(text[1])) text.remove_prefix(1);
  return text;
}

// The same for equal values, on any server and after a column is widened.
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

Tally& Tally::operator+=(const Tally& other) {
  rows += other.rows;
  digest = {digest[0] + other.digest[0], digest[1] + other.digest[1]};
  return *this;
}

Tally& Tally::operator-=(const Tally& other) {
  return *this += Tally{-other.rows, {-other.digest[0], -other.digest[1]}};
}

std::string Tally::DigestText() const {
  return fmt::format("{:016x}{:016x}", digest[0], digest[1]);
}

Tally Tally::Of(std::int64_t rows, std::string_view digest_text) {
  Tally tally{.rows = rows};
  for (std::uint64_t& half : tally.digest) {
    const std::string_view digits = digest_text.substr(0, 16);
    std::from_chars(digits.data(), digits.data() + digits.size(), half, 16);
    digest_text.remove_prefix(digits.size());
  }
  return tally;
}

std::optional<Stamp> StampOf(const sql::Column& column, sql::Value exact_text) {
  if (!exact_text) return std::nullopt;
  const std::string_view whole = exact_text->substr(0, exact_text->find('.'));
  if (column.kind != sql::Kind::kDate) return ParseInteger(whole);
  Stamp stamp = 0;
  std::size_t digits = 0;
  for (const char letter : whole) {
    if (IsDigit(letter) && ++digits <= kStampDigits) stamp = stamp * 10 + (letter - '0');
  }
  for (; digits < kStampDigits; ++digits) stamp *= 10;
  return stamp;
}

std::string StampLiteral(const sql::Column& column, Stamp stamp) {
  if (column.kind != sql::Kind::kDate) return sql::Literal(column, std::to_string(stamp));
  const auto part = [&](Stamp unit) { return stamp / unit % 100; };
  return fmt::format("'{:04}-{:02}-{:02} {:02}:{:02}:{:02}'", stamp / 10'000'000'000,
                     part(100'000'000), part(1'000'000), part(10'000), part(100), part(1));
}

Counter::Counter(sql::Columns columns, std::string_view time_column)
    : columns_(std::move(columns)) {
  const auto found = std::ranges::find(columns_, time_column, &sql::Column::name);
  if (found != columns_.end()) time_ = found - columns_.begin();
}

Tally Counter::Hash(sql::Row row) {
  bytes_.clear();
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    bytes_ += row[i] ? '\1' : '\0';
    if (row[i]) AppendCanonical(bytes_, columns_[i].kind, *row[i]);
  }
  const XXH128_hash_t hash = XXH3_128bits(bytes_.data(), bytes_.size());
  return {1, {hash.high64, hash.low64}};
}

void Counter::Add(sql::Row row, const Tally& hash) {
  tally_ += hash;
  const Stamp stamp = time_ ? StampOf(columns_[*time_], row[*time_]).value_or(0) : 0;
  if (stamp <= 0) return;
  oldest_ = std::min(stamp, oldest_.value_or(stamp));
  newest_ = std::max(stamp, newest_.value_or(stamp));
}

}  // namespace coldbase::tiering

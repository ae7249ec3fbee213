#include "db/scan/condition.h"

#include <algorithm>
#include <iterator>

#include "format/words.h"

namespace coldbase::db {
namespace {

constexpr int kAnswerBits = 12;

}  // namespace

Condition Condition::Test(std::uint32_t column, std::unique_ptr<ValueTest> test) {
  Condition condition;
  condition.test_ = std::move(test);
  condition.column_ = column;
  return condition;
}

Condition Condition::AllOf(std::vector<Condition> parts) {
  Condition condition;
  condition.parts_ = std::move(parts);
  return condition;
}

Condition Condition::AnyOf(std::vector<Condition> parts) {
  Condition condition = AllOf(std::move(parts));
  condition.any_ = true;
  return condition;
}

std::optional<bool> Condition::EvaluateZoneMap(const format::ZoneMap& zone_map) {
  if (test_) return EvaluateColumnRange(zone_map);
  std::optional<bool> verdict = !any_;
  for (Condition& part : parts_) {
    const std::optional<bool> part_verdict = part.EvaluateZoneMap(zone_map);
    // One true part decides an OR, and one false part decides an AND.
    if (part_verdict == any_) return part_verdict;
    if (!part_verdict) verdict.reset();
  }
  return verdict;
}

std::optional<bool> Condition::EvaluateColumnRange(const format::ZoneMap& zone_map) {
  if (column_ >= zone_map.ranges.size()) return std::nullopt;
  const format::ColumnRange& range = zone_map.ranges[column_];
  // The zone map cannot decide in two cases: a column of bytes has an empty range, and a range that
  // spans all integers may only mean that the real range is unknown.
  if (range.min > range.max || range.max - range.min == UINT64_MAX) return std::nullopt;
  const std::optional<bool> verdict = test_->AcceptsAll(range.min, range.max);
  if (range.has_null && verdict != test_->Accepts(format::Value::Null())) return std::nullopt;
  return verdict;
}

Status Condition::FilterRows(RunCursor& run, std::vector<std::uint32_t>& rows) {
  if (rows.empty()) return {};
  if (test_) return FilterByColumn(run, rows);
  if (any_) return FilterByAnyPart(run, rows);
  for (Condition& part : parts_) CB_TRY(part.FilterRows(run, rows));
  return {};
}

Status Condition::FilterByAnyPart(RunCursor& run, std::vector<std::uint32_t>& rows) {
  std::vector<std::uint32_t> rejected = rows;
  const auto without = [](const auto& all, const auto& some) {
    std::vector<std::uint32_t> rest;
    std::ranges::set_difference(all, some, std::back_inserter(rest));
    return rest;
  };
  for (Condition& part : parts_) {
    std::vector<std::uint32_t> accepted = rejected;
    CB_TRY(part.FilterRows(run, accepted));
    rejected = without(rejected, accepted);
  }
  rows = without(rows, rejected);
  return {};
}

Status Condition::FilterByColumn(RunCursor& run, std::vector<std::uint32_t>& rows) {
  if (const format::ZoneMap* zone_map = run.zone_map()) {
    if (const std::optional<bool> verdict = EvaluateColumnRange(*zone_map)) {
      if (!*verdict) rows.clear();
      return {};
    }
  }
  CB_ASSIGN(const format::DecodedColumn* column, run.Column(column_, rows));
  if (answers_.empty() ||
      (column->kind() == format::ColumnKind::kBytes && cached_block_ != run.address())) {
    answers_.assign(std::size_t{1} << kAnswerBits, {});
    cached_block_ = run.address();
  }
  std::optional<bool> accepts_null;
  const auto accepts = [&](std::uint32_t row) {
    if (column->null(row)) {
      if (!accepts_null) accepts_null = test_->Accepts(format::Value::Null());
      return *accepts_null;
    }
    const std::uint64_t number = column->number(row);
    CachedAnswer& known = answers_[format::MixBits(number) >> (64 - kAnswerBits)];
    if (known.number != number || known.answer == Answer::kUnknown) [[unlikely]]
      known = {number, test_->Accepts(column->At(row)) ? Answer::kYes : Answer::kNo};
    return known.answer == Answer::kYes;
  };
  std::size_t kept = 0;
  for (const std::uint32_t row : rows) {
    rows[kept] = row;
    kept += accepts(row) ? 1 : 0;
  }
  rows.resize(kept);
  return {};
}

}  // namespace coldbase::db

#include "table/tiered/summary.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>

#include "base/bytes.h"
#include "base/random.h"
#include "format/key.h"
#include "format/words.h"

namespace coldbase::table {
namespace {

constexpr std::size_t kSampledKeys = 256;
constexpr std::size_t kSampledKeyBytes = 40;

void Widen(format::ColumnRange& range, const format::Column& column, const format::Value& value) {
  range.has_null = range.has_null || value.null;
  if (value.null || column.kind != format::ColumnKind::kInteger) return;
  range.min = std::min(range.min, value.integer);
  range.max = std::max(range.max, value.integer);
}

// A partitioned table's key is often an id and a time, and is often searched by the id alone. An
// AUTO_INCREMENT id is nearly unique by itself, so the filter has just that.
std::uint32_t FilterParts(const RowMapping& mapping, std::size_t index) {
  const std::uint32_t unique_parts = mapping.definition.indexes[index].unique_parts;
  const bool counted = mapping.indexes[index].parts.front().field == mapping.spec->auto_increment;
  return counted ? std::min(unique_parts, 1U) : unique_parts;
}

// Reads eight bytes of the key, from `offset` on, as a number.
double NumberAt(std::string_view key, std::size_t offset) {
  std::string bytes(key.substr(std::min(offset, key.size()), sizeof(std::uint64_t)));
  bytes.resize(sizeof(std::uint64_t));
  return static_cast<double>(ByteReader(bytes).Fixed(sizeof(std::uint64_t)));
}

// Estimates which share of the keys lie below `key`, by interpolating between two sampled keys.
double ShareBelow(const IndexSummary& index, std::string_view key) {
  if (key <= index.min_key) return 0;
  if (key > index.max_key) return 1;
  const auto next = std::ranges::lower_bound(index.sample, key);
  const std::string_view below = next == index.sample.begin() ? index.min_key : *std::prev(next);
  const std::string_view above = next == index.sample.end() ? index.max_key : *next;
  const std::size_t common = std::ranges::mismatch(below, above).in1 - below.begin();
  const double start = NumberAt(below, common);
  const double width = std::max(NumberAt(above, common) - start, 1.0);
  const double within = std::clamp((NumberAt(key, common) - start) / width, 0.0, 1.0);
  return (static_cast<double>(next - index.sample.begin()) + within) /
         static_cast<double>(index.sample.size() + 1);
}

}  // namespace

Summary Summary::For(const RowMapping& mapping) {
  Summary summary{.definition = mapping.definition};
  for (std::size_t index = 0; index < mapping.indexes.size(); ++index)
    summary.indexes.push_back({.filter_parts = FilterParts(mapping, index)});
  summary.columns.resize(mapping.definition.indexes.front().schema.columns.size());
  return summary;
}

void IndexSummary::AddKey(std::string_view key, std::uint64_t earlier) {
  if (earlier == 0 || key < min_key) min_key = key;
  if (key > max_key) max_key = key;
  // Reservoir sampling.
  const std::uint64_t place =
      earlier < kSampledKeys ? earlier : format::MixBits(earlier) % (earlier + 1);
  if (earlier < kSampledKeys) sample.emplace_back();
  if (place < kSampledKeys) sample[place] = key.substr(0, kSampledKeyBytes);
}

void Summary::AddRow(db::IndexEntries row) {
  std::string key;
  for (std::size_t index = 0; index < indexes.size(); ++index) {
    key.clear();
    format::AppendKey(key, definition.value().indexes[index].schema, row[index]);
    indexes[index].AddKey(key, rows);
  }
  const format::Schema& schema = definition.value().indexes.front().schema;
  for (std::size_t column = 0; column < columns.size(); ++column)
    Widen(columns[column], schema.columns[column], row.front()[column]);
  ++rows;
}

void Summary::Merge(const Summary& added) {
  if (rows == 0) {
    *this = added;
    for (IndexSummary& index : indexes) std::ranges::sort(index.sample);
    return;
  }
  if (added.rows == 0) return;
  std::mt19937_64 random(rows);
  const auto taken = static_cast<std::size_t>(std::lround(
      kSampledKeys * static_cast<double>(added.rows) / static_cast<double>(rows + added.rows)));
  for (std::size_t index = 0; index < indexes.size(); ++index) {
    IndexSummary& own = indexes[index];
    const IndexSummary& other = added.indexes[index];
    own.min_key = std::min(own.min_key, other.min_key);
    own.max_key = std::max(own.max_key, other.max_key);
    own.rows_per_key = other.rows_per_key;
    std::vector<std::string> sample;
    std::sample(own.sample.begin(), own.sample.end(), std::back_inserter(sample),
                kSampledKeys - taken, random);
    std::sample(other.sample.begin(), other.sample.end(), std::back_inserter(sample), taken,
                random);
    std::ranges::sort(sample);
    own.sample = std::move(sample);
  }
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const ValueRange& other = added.columns[column];
    columns[column] = {{std::min(columns[column].min, other.min),
                        std::max(columns[column].max, other.max),
                        columns[column].has_null || other.has_null}};
  }
  rows += added.rows;
}

Summary Summary::Redefined(const db::TableDefinition& altered) const {
  Summary summary{.definition = altered, .rows = rows, .columns = columns};
  const std::vector<db::IndexDefinition>& before = definition.value().indexes;
  for (const db::IndexDefinition& index : altered.indexes) {
    const auto old = std::ranges::find(before, index.id, &db::IndexDefinition::id);
    summary.indexes.push_back(old == before.end() ? IndexSummary()
                                                  : indexes.at(old - before.begin()));
  }
  const std::vector<format::Column>& all = altered.indexes.front().schema.columns;
  for (const format::Column& added : std::span(all).subspan(columns.size()))
    Widen(summary.columns.emplace_back(), added, added.Absent());
  return summary;
}

double Summary::ShareInRange(std::uint32_t index, std::string_view low,
                             std::string_view high) const {
  if (!Overlaps(index, low, high)) return 0;
  const double end = high.empty() ? 1 : ShareBelow(indexes[index], high);
  return std::max(end - ShareBelow(indexes[index], low), 0.0);
}

format::ZoneMap Summary::ToZoneMap() const {
  return {.entries = rows, .ranges = {columns.begin(), columns.end()}};
}

}  // namespace coldbase::table

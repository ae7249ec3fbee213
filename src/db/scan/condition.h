#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "db/run/run_cursor.h"

namespace coldbase::db {

// A predicate on one column's value. Results are cached, so the same value must always get the same
// result.
class ValueTest {
 public:
  virtual ~ValueTest() = default;

  virtual bool Accepts(const format::Value& value) = 0;
  // Returns the result for all stored integers from `min` to `max`, if it is known to be the same
  // for all of them.
  virtual std::optional<bool> AcceptsAll(std::uint64_t min, std::uint64_t max) = 0;
};

// A scan's filter: predicates on columns, joined by AND and OR. It caches results, so it is for one
// thread at a time.
class Condition {
 public:
  static Condition Test(std::uint32_t column, std::unique_ptr<ValueTest> test);
  // With no parts, the condition accepts every row.
  static Condition AllOf(std::vector<Condition> parts);
  static Condition AnyOf(std::vector<Condition> parts);

  bool accepts_all() const { return !test_ && !any_ && parts_.empty(); }

  // Returns the result for all rows that the zone map describes, if it is known to be the same for
  // all of them.
  std::optional<bool> EvaluateZoneMap(const format::ZoneMap& zone_map);
  // Removes the rows that fail the condition. `rows` must ascend, and be in the cursor's block.
  Status FilterRows(RunCursor& run, std::vector<std::uint32_t>& rows);

 private:
  enum class Answer : std::uint8_t { kUnknown, kNo, kYes };
  struct CachedAnswer {
    std::uint64_t number = 0;
    Answer answer = Answer::kUnknown;
  };

  std::optional<bool> EvaluateColumnRange(const format::ZoneMap& zone_map);
  Status FilterByColumn(RunCursor& run, std::vector<std::uint32_t>& rows);
  Status FilterByAnyPart(RunCursor& run, std::vector<std::uint32_t>& rows);

  std::vector<Condition> parts_;
  bool any_ = false;

  std::unique_ptr<ValueTest> test_;
  std::uint32_t column_ = 0;
  // Cached results, by a hash of the integer or of the string's number in its block.
  std::vector<CachedAnswer> answers_;
  BlockAddress cached_block_;  // The block whose strings those numbers stand for.
};

}  // namespace coldbase::db

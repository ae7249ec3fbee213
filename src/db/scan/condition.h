#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "db/run/run_cursor.h"

namespace coldbase::db {

// A question about one column's value. The same value must always get the same answer.
class ValueTest {
 public:
  virtual ~ValueTest() = default;

  virtual bool Accepts(const format::Value& value) = 0;
  // The answer for all integers between two stored ones, if it is known to be the same.
  virtual std::optional<bool> AcceptsAll(std::uint64_t min, std::uint64_t max) = 0;
};

// Which rows a scan wants: tests of columns, joined by AND and OR. It remembers answers, so it is
// for one thread.
class Condition {
 public:
  static Condition Test(std::uint32_t column, std::unique_ptr<ValueTest> test);
  // With no parts, it wants every row.
  static Condition AllOf(std::vector<Condition> parts);
  static Condition AnyOf(std::vector<Condition> parts);

  bool wants_all() const { return !test_ && !any_ && parts_.empty(); }
  // One more than the highest column that it reads.
  std::uint32_t width() const { return width_; }

  // The answer for every row under a directory entry, if it is known to be the same.
  std::optional<bool> Judge(const format::ZoneMap& zone_map);
  // Keeps those of `rows` that it wants. They ascend, and are in the cursor's block.
  Status Narrow(RunCursor& run, std::vector<std::uint32_t>& rows);

 private:
  enum class Answer : std::uint8_t { kUnknown, kNo, kYes };
  struct Remembered {
    std::uint64_t number = 0;
    Answer answer = Answer::kUnknown;
  };

  std::optional<bool> JudgeColumn(const format::ZoneMap& zone_map);
  Status NarrowByColumn(RunCursor& run, std::vector<std::uint32_t>& rows);
  Status NarrowToAny(RunCursor& run, std::vector<std::uint32_t>& rows);

  std::vector<Condition> parts_;
  bool any_ = false;
  std::uint32_t width_ = 0;

  std::unique_ptr<ValueTest> test_;
  std::uint32_t column_ = 0;
  std::vector<Remembered> answers_;  // By a hash of the integer, or of the string's number.
  BlockAddress strings_of_;          // The block whose strings those numbers stand for.
};

}  // namespace coldbase::db

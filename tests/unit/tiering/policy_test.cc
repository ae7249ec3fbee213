#include "tiering/plan/policy.h"

#include <gmock/gmock.h>

#include "support/result_matchers.h"

namespace coldbase::tiering {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kStart = "[[table]]\nname = 'a.b'\nkeep_hot = '1 year'\n";

std::string ErrorOf(const std::string& text) {
  const Result<Policy> policy = Policy::Parse(text, "p.toml");
  return policy ? "" : policy.error().message;
}

TEST(Policy, ReadsEveryKey) {
  const Policy policy = Must(Policy::Parse(
      "Cold_Defaults_File = 'cold.cnf'\r\n[[Table]]\r\nNAME = '`a.b`.c'\r\nkeep_hot = '12 "
      "MONTHS'\r\n"
      "ahead = '1 quarter'\r\nkeep_cold = '7 Years'\r\ncold_key = 'u, t DESC'\r\n"
      "cold_indexes = [['s', 't'], 'g']\r\ncold_options = {COMMENT = \"it's\", X = 3}\r\n"
      "[[Table]]\r\nname = 'logs.access_%Y%m'\r\nkeep_hot = '2d'\r\nkeep_cold = 'forever'\r\n",
      "/etc/x/p.toml"));
  EXPECT_EQ(policy.cold_defaults_file, "/etc/x/cold.cnf");
  const TablePolicy& table = policy.tables.at(0);
  EXPECT_EQ(table.name, (sql::TableName{"a.b", "c"}));
  EXPECT_EQ(table.keep_hot, (Span{12, Unit::kMonths}));
  EXPECT_EQ(table.ahead, (Span{3, Unit::kMonths}));
  EXPECT_EQ(table.keep_cold, (Span{84, Unit::kMonths}));
  EXPECT_THAT(table.cold.key, ElementsAre("u", "t DESC"));
  EXPECT_THAT(*table.cold.indexes, ElementsAre(ElementsAre("s", "t"), ElementsAre("g")));
  EXPECT_EQ(table.cold.options, R"(COMMENT='it\'s' X=3)");
  EXPECT_FALSE(table.names_periods);
  EXPECT_TRUE(policy.tables.at(1).names_periods);
  EXPECT_EQ(policy.tables.at(1).keep_cold, std::nullopt);
}

TEST(Policy, ReadsTieredAndAnIntegerTimeColumn) {
  const Policy policy = Must(Policy::Parse(
      std::string(kStart) + "tiered = true\ntime_column = 'clock'\ntime_unit = 'yyyymmdd'",
      "p.toml"));
  EXPECT_TRUE(policy.tables.at(0).tiered);
  EXPECT_EQ(policy.tables.at(0).time_unit->name(), "YYYYMMDD");
}

TEST(Policy, NamesTheLineOfAMistake) {
  for (const char* line : {"keep_warm = '1 day'", "ahead = 3", "ahead = '3 moons'", "KEEP_HOT = 1",
                           "cold_key = []", "cold_indexes = 'a'", "name", "tiered = 'yes'",
                           "time_unit = 'moons'", "cold_options = {'a b' = 1}"}) {
    EXPECT_THAT(ErrorOf(std::string(kStart) + line), HasSubstr("p.toml: line 4: ")) << line;
  }
  EXPECT_THAT(ErrorOf("[table]\nname = 'a.b'"), HasSubstr("double brackets"));
  EXPECT_THAT(ErrorOf("[[table]]\nname = 'a.log_%m'"), HasSubstr("line 2: a name with a date"));
  EXPECT_THAT(ErrorOf(std::string(kStart) + kStart),
              HasSubstr("line 4: a.b has a [[table]] already"));
}

TEST(Policy, RefusesKeysThatContradictEachOther) {
  const std::string start = kStart;
  EXPECT_THAT(ErrorOf(start + "keep_cold = '6 months'"), HasSubstr("longer than `keep_hot`"));
  EXPECT_THAT(ErrorOf(start + "where = 'x'"), HasSubstr("time_column"));
  EXPECT_THAT(ErrorOf("[[table]]\nname = 'a.b'"), HasSubstr("`keep_hot` or `where`"));
  EXPECT_THAT(ErrorOf(start + "tiered = true\ncold_key = 'a'"), HasSubstr("no cold table"));
  EXPECT_THAT(ErrorOf(start + "tiered = true\nhistory = 'replica'"), HasSubstr("no cold table"));
  EXPECT_THAT(ErrorOf(""), HasSubstr("no [[table]]"));
}

TEST(Policy, RefusesDeepNesting) {
  EXPECT_THAT(ErrorOf("x = " + std::string(100'000, '[')), HasSubstr("line 1"));
  std::string dotted;
  for (int i = 0; i < 100'000; ++i) dotted += "a.";
  EXPECT_THAT(ErrorOf(dotted + "a = 1"), HasSubstr("limit"));
}

}  // namespace
}  // namespace coldbase::tiering

#include "table/codec/temporal.h"

#include <gtest/gtest.h>

#include <initializer_list>

namespace coldbase::table {
namespace {

std::optional<std::uint64_t> Stored(SqlType type, std::uint32_t digits, std::string_view text,
                                    std::uint32_t last_timestamp_s = INT32_MAX) {
  const TemporalFormat format({.type = type, .scale = digits});
  const std::optional<CivilTime> time = format.Parse(text);
  return time ? format.Pack(*time, last_timestamp_s) : std::nullopt;
}

void ExpectAscendingRoundTrips(SqlType type, std::uint32_t digits,
                               std::initializer_list<std::string_view> texts) {
  const TemporalFormat format({.type = type, .scale = digits});
  std::optional<std::uint64_t> previous;
  for (const std::string_view text : texts) {
    const std::optional<std::uint64_t> stored = Stored(type, digits, text);
    EXPECT_GT(stored, std::exchange(previous, stored)) << text;
    std::string again;
    format.AppendText(again, format.Unpack(stored.value_or(0)));
    EXPECT_EQ(again, text);
  }
}

TEST(Temporal, HasTheServersBytes) {
  EXPECT_EQ(Stored(SqlType::kDate, 0, "2024-02-29"), 2024 * 512 + 2 * 32 + 29);
  EXPECT_EQ(Stored(SqlType::kDatetime, 0, "0000-00-00 00:00:00"), 0x8000000000);
  EXPECT_EQ(Stored(SqlType::kDatetime, 0, "2000-01-01 00:00:00"), 0x9964420000);
  EXPECT_EQ(Stored(SqlType::kTime, 2, "-00:00:01.10"), 0x7FFFFEF6);
  EXPECT_EQ(Stored(SqlType::kTimestamp, 3, "1970-01-01 00:00:01.001"), 0x1000A);
}

TEST(Temporal, ValuesSurviveAndSort) {
  ExpectAscendingRoundTrips(SqlType::kDate, 0,
                            {"0000-00-00", "2024-02-30", "2024-05-00", "9999-12-31"});
  ExpectAscendingRoundTrips(SqlType::kTime, 6,
                            {"-838:59:59.999999", "-00:00:00.000001", "00:00:00.000000",
                             "24:00:00.000000", "838:59:59.999999"});
  ExpectAscendingRoundTrips(SqlType::kTime, 1, {"-01:00:00.5", "-00:00:00.1", "00:00:00.9"});
  ExpectAscendingRoundTrips(
      SqlType::kDatetime, 5,
      {"0000-00-00 00:00:00.00000", "2024-12-31 23:59:59.99999", "9999-12-31 23:59:59.00001"});
  ExpectAscendingRoundTrips(SqlType::kTimestamp, 0,
                            {"0000-00-00 00:00:00", "1970-01-01 00:00:01", "2038-01-19 03:14:07"});
}

TEST(Temporal, RefusesWhatTheColumnCannotHold) {
  EXPECT_FALSE(Stored(SqlType::kDate, 0, "2024-01-01 10:00:00"));
  EXPECT_FALSE(Stored(SqlType::kDate, 0, "2024-13-01"));
  EXPECT_FALSE(Stored(SqlType::kTime, 0, "839:00:00"));
  EXPECT_FALSE(Stored(SqlType::kDatetime, 2, "2024-01-01 10:00:00.123"));
  EXPECT_FALSE(Stored(SqlType::kTimestamp, 0, "2024-02-30 00:00:00"));
  EXPECT_FALSE(Stored(SqlType::kTimestamp, 0, "1969-12-31 23:59:59"));
  EXPECT_FALSE(Stored(SqlType::kTimestamp, 0, "2038-01-19 03:14:08"));
  EXPECT_TRUE(Stored(SqlType::kTimestamp, 0, "2038-01-19 03:14:08", UINT32_MAX));
}

}  // namespace
}  // namespace coldbase::table

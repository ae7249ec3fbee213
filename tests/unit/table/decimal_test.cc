#include "table/codec/decimal.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "base/bytes.h"

namespace coldbase::table {
namespace {

// The text after a round trip, or "refused".
std::string Reparsed(const DecimalFormat& format, std::string_view text) {
  std::string binary;
  std::string again;
  if (!format.Parse(text, binary)) return "refused";
  EXPECT_TRUE(format.AppendText(again, binary));
  return again;
}

TEST(Decimal, HasTheServersBytes) {
  const DecimalFormat format(14, 4);
  std::string binary;
  ASSERT_TRUE(format.Parse("1234567890.1234", binary));
  EXPECT_EQ(Hex(binary), "810dfb38d204d2");
  ASSERT_TRUE(format.Parse("-1234567890.1234", binary));
  EXPECT_EQ(Hex(binary), "7ef204c72dfb2d");
}

TEST(Decimal, TakesAnySpellingThatFitsExactly) {
  const DecimalFormat format(5, 2);
  EXPECT_EQ(Reparsed(format, "1"), "1.00");
  EXPECT_EQ(Reparsed(format, "+007.50000"), "7.50");
  EXPECT_EQ(Reparsed(format, "-.5"), "-0.50");
  EXPECT_EQ(Reparsed(format, "-0.000"), "0.00");
  EXPECT_EQ(Reparsed(format, "9.9999E+2"), "999.99");
  EXPECT_EQ(Reparsed(format, "120e-3"), "0.12");
  EXPECT_EQ(Reparsed(format, "0e99999"), "0.00");
  EXPECT_EQ(Reparsed(DecimalFormat(3, 3), "0.001"), "0.001");
  EXPECT_EQ(Reparsed(DecimalFormat(65, 0), std::string(65, '9')), std::string(65, '9'));
}

TEST(Decimal, RefusesWhatItWouldRoundOrCannotRead) {
  for (const char* text : {"", "-", ".", "1000", "0.001", "1e3", "1e", "1e-3", "1 ", "1,5", "--1",
                           "1e99999999999999999999", "NaN"}) {
    EXPECT_EQ(Reparsed(DecimalFormat(5, 2), text), "refused") << text;
  }
  std::string text;
  EXPECT_FALSE(DecimalFormat(2, 0).AppendText(text, "\xFF")) << "127 has three digits";
  EXPECT_FALSE(DecimalFormat(9, 0).AppendText(text, "\x80"));
}

TEST(Decimal, BytesSortAsTheNumbersDo) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc51-cpp,bugprone-random-generator-seed)
  for (std::uint32_t scale = 0; scale <= 17; ++scale) {
    const DecimalFormat format(17, scale);
    std::map<std::string, std::int64_t> by_bytes;
    for (int i = 0; i < 200; ++i) {
      const std::int64_t number =
          static_cast<std::int64_t>(random()) / (std::int64_t{100} << random() % 56);
      std::string binary;
      ASSERT_TRUE(format.Parse(fmt::format("{}e-{}", number, scale), binary));
      by_bytes[binary] = number;
      if (format.bytes() <= 8) {
        EXPECT_TRUE(format.Unscaled(ByteReader(binary).Fixed(format.bytes())) == number) << number;
      }
    }
    std::int64_t previous = INT64_MIN;
    for (const auto& [binary, number] : by_bytes)
      EXPECT_LT(std::exchange(previous, number), number);
  }
}

}  // namespace
}  // namespace coldbase::table

#include "tiering/archived_table/checksum.h"

#include <gtest/gtest.h>

namespace coldbase::tiering {
namespace {

using sql::Kind;

Checksum HashOf(Kind kind, sql::Value value) {
  return Checksummer({{.kind = kind}}).Hash(std::array{value});
}

// Ledgers hold these digests, so the value must never change.
TEST(Checksum, GivesTheDigestOfTheFormatsExample) {
  Checksummer checksummer({{.kind = Kind::kInteger}, {.kind = Kind::kText}, {.kind = Kind::kDate}});
  checksummer.Add(std::array<sql::Value, 3>{"7", "tea", std::nullopt});
  EXPECT_EQ(checksummer.checksum().DigestText(), "599ccfc4a9830a49187e490a2a3af6e4");
  EXPECT_EQ(Checksum::Of(1, checksummer.checksum().DigestText()), checksummer.checksum());
}

TEST(Checksum, IsTheSameAfterAColumnIsWidened) {
  EXPECT_EQ(HashOf(Kind::kDecimal, "0010.50"), HashOf(Kind::kDecimal, "10.5000"));
  EXPECT_EQ(HashOf(Kind::kDate, "2016-01-10 00:00:00"),
            HashOf(Kind::kDate, "2016-01-10 00:00:00.000"));
  EXPECT_EQ(HashOf(Kind::kFloat, "1e15"), HashOf(Kind::kFloat, "1000000000000000"));
  EXPECT_EQ(HashOf(Kind::kChoice, "1:61"), HashOf(Kind::kChoice, "2:61"));
}

TEST(Checksum, TellsValuesApart) {
  EXPECT_NE(HashOf(Kind::kInteger, "10"), HashOf(Kind::kInteger, "100"));
  EXPECT_NE(HashOf(Kind::kText, "1.0"), HashOf(Kind::kText, "1"));
  EXPECT_NE(HashOf(Kind::kText, ""), HashOf(Kind::kText, std::nullopt));
  EXPECT_NE(HashOf(Kind::kChoice, "0:"), HashOf(Kind::kChoice, "1:"));
  Checksummer pair({{.kind = Kind::kText}, {.kind = Kind::kText}});
  EXPECT_NE(pair.Hash(std::array<sql::Value, 2>{"ab", "c"}),
            pair.Hash(std::array<sql::Value, 2>{"a", "bc"}));
}

TEST(Checksum, CountsRepeatedRowsAndGivesRowsBack) {
  const Checksum one = HashOf(Kind::kText, "a");
  Checksum sum = one;
  sum += one;
  EXPECT_NE(sum.digest, Checksum().digest);
  sum -= one;
  EXPECT_EQ(sum, one);
}

}  // namespace
}  // namespace coldbase::tiering

// Keys whose byte strings are escaped, as in the row keys of a CELLS table.
#include <gtest/gtest.h>

#include <random>

#include "format/key.h"
#include "format/samples.h"

namespace coldbase::format {
namespace {

Schema EscapedSchema(bool descending) {
  Schema schema{{BytesColumn(true), IntegerColumn(2)}, {{0, descending}, {1, descending}}};
  schema.columns[0].escaped = true;
  return schema;
}

std::string EscapedKey(const Schema& schema, std::string_view text, std::uint64_t number) {
  std::string key;
  AppendKey(key, schema, std::vector{Value::Bytes(text), Value::Integer(number)});
  return key;
}

TEST(EscapedKey, HasPinnedBytes) {
  EXPECT_EQ(EscapedKey(EscapedSchema(false), FromHex("61 00 01 02"), 5),
            FromHex("01 61 0101 0102 02 00 0005"));
  EXPECT_EQ(EscapedKey(EscapedSchema(true), "a", 5), FromHex("fe 9e ff fffa"));
}

TEST(EscapedKey, SortsAsItsValuesAndGivesThemBack) {
  std::mt19937 random(7);
  const auto text = [&] {
    std::string bytes(random() % 4, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % 5 - 2);
    return bytes;
  };
  for (int round = 0; round < 4000; ++round) {
    const bool descending = round % 2 == 1;
    const Schema schema = EscapedSchema(descending);
    const std::pair<std::string, std::uint64_t> left(text(), random() % 3);
    const std::pair<std::string, std::uint64_t> right(text(), random() % 3);
    const std::string key = EscapedKey(schema, left.first, left.second);
    const std::string other = EscapedKey(schema, right.first, right.second);
    ASSERT_EQ(key < other, descending ? right < left : left < right);
    ASSERT_EQ(CommonKeyParts(schema, key, other), left == right               ? 2
                                                  : left.first == right.first ? 1
                                                                              : 0);

    std::vector<Value> row(2);
    std::string scratch;
    ASSERT_TRUE(ReadKey(key, schema, row, scratch));
    ASSERT_EQ(row, (std::vector{Value::Bytes(left.first), Value::Integer(left.second)}));
  }
}

TEST(EscapedKey, OthersBytesAreRefused) {
  std::vector<Value> row(2);
  std::string scratch;
  for (const char* hex :
       {"", "01 61", "01 61 00 00", "01 61 00 0005 00", "01 0103 00 0005", "01 01 00 0005"}) {
    EXPECT_FALSE(ReadKey(FromHex(hex), EscapedSchema(false), row, scratch)) << hex;
  }
}

}  // namespace
}  // namespace coldbase::format

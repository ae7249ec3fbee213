// Schemas, keys and rows.
#include <gtest/gtest.h>

#include <compare>
#include <tuple>

#include "format/key.h"
#include "format/row.h"
#include "format/samples.h"
#include "support/result_matchers.h"

namespace coldbase::format {
namespace {

std::string KeyOf(const Schema& schema, const std::vector<Value>& row) {
  std::string key;
  AppendKey(key, schema, row);
  return key;
}

std::string RowOf(const Schema& schema, const std::vector<Value>& row, bool deleted) {
  std::string encoded;
  AppendRow(encoded, schema, row, deleted);
  return encoded;
}

Result<std::vector<Value>> Read(std::string_view encoded, const Schema& schema) {
  std::vector<Value> row(schema.columns.size(), Value{99, "stale", true});
  CB_TRY(ReadRow(encoded, schema, row));
  return row;
}

bool SchemaIsRead(std::string_view hex) {
  const std::string bytes = FromHex(hex);
  ByteReader reader(bytes);
  ReadSchema(reader);
  return reader.Finished();
}

TEST(Schema, HasPinnedBytes) {
  Schema schema{{IntegerColumn(2), BytesColumn(true), IntegerColumn(1, true)}, {{1, true}, {0}}};
  schema.columns[0].absent_integer = 300;
  schema.columns[1].absent_bytes = "x";
  schema.columns[2].absent_null = true;
  std::string bytes;
  AppendSchema(bytes, schema);
  EXPECT_EQ(bytes, FromHex("03 0002ac0200 0308000178 06010000 02 03 00"));
  ByteReader reader(bytes);
  EXPECT_EQ(ReadSchema(reader), schema);
  EXPECT_TRUE(reader.Finished());
}

TEST(Schema, RejectsNonsense) {
  EXPECT_TRUE(SchemaIsRead("01 00010000 01 00"));
  EXPECT_FALSE(SchemaIsRead("01 00000000 01 00")) << "no width";
  EXPECT_FALSE(SchemaIsRead("01 00090000 01 00")) << "too wide";
  EXPECT_FALSE(SchemaIsRead("01 40010000 01 00")) << "unknown flag";
  EXPECT_TRUE(SchemaIsRead("02 00010000 32010000 01 00"));
  EXPECT_FALSE(SchemaIsRead("02 00010000 32010000 01 02")) << "a changed column in the key";
  EXPECT_FALSE(SchemaIsRead("01 04010000 01 00")) << "null where none may be";
  EXPECT_FALSE(SchemaIsRead("01 0001800200 01 00")) << "256 in one byte";
  EXPECT_FALSE(SchemaIsRead("01 00010000 00")) << "no key";
  EXPECT_FALSE(SchemaIsRead("01 00010000 01 02")) << "no such key column";
}

TEST(Key, HasPinnedBytes) {
  const auto key = [](const Column& column, bool descending, Value value) {
    return Hex(KeyOf({{column}, {{0, descending}}}, {value}));
  };
  EXPECT_EQ(key(IntegerColumn(3), false, Value::Integer(0x0102)), "000102");
  EXPECT_EQ(key(IntegerColumn(2, true), false, Value::Integer(5)), "010005");
  EXPECT_EQ(key(IntegerColumn(2, true), true, Value::Integer(5)), "fefffa");
  EXPECT_EQ(key(IntegerColumn(2, true), false, Value::Null()), "00");
  EXPECT_EQ(key(BytesColumn(true), true, Value::Null()), "ff");
  EXPECT_EQ(key(BytesColumn(), false, Value::Bytes("")), "000000000000000000");
  EXPECT_EQ(key(BytesColumn(), false, Value::Bytes("abcdefgh")), "616263646566676808");
  EXPECT_EQ(key(BytesColumn(), false, Value::Bytes("abcdefghi")),
            "616263646566676809690000000000000001");
  EXPECT_EQ(key(BytesColumn(), true, Value::Bytes("a")), "9efffffffffffffffe");
}

TEST(Key, SortsAndSharesPrefixesAsItsValuesDo) {
  for (std::uint64_t seed = 0; seed < 10000; ++seed) {
    Sampler sampler(seed);
    const Schema schema = sampler.AnySchema();
    const auto left = sampler.AnyRow(schema);
    auto right = sampler.AnyRow(schema);
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (sampler.Below(3) == 0) right[i] = left[i];
    }
    const auto rank = [](const Value& value) {
      return std::tuple(!value.null, value.integer, value.bytes);
    };
    auto order = std::strong_ordering::equal;
    std::size_t common = 0;
    for (const KeyPart& part : schema.key) {
      order = rank(left[part.column]) <=> rank(right[part.column]);
      if (part.descending) order = 0 <=> order;
      if (std::is_neq(order)) break;
      ++common;
    }

    const std::string left_key = KeyOf(schema, left);
    const std::string right_key = KeyOf(schema, right);
    ASSERT_TRUE((left_key <=> right_key) == order) << "seed " << seed;
    ASSERT_EQ(CommonKeyParts(schema, left_key, right_key), common) << "seed " << seed;
    std::string prefix;
    for (std::size_t part = 0; part < schema.key.size(); ++part) {
      AppendKeyPart(prefix, schema, part, left[schema.key[part].column]);
      std::string at_once;
      AppendKey(at_once, schema, left, part + 1);
      ASSERT_EQ(at_once, prefix) << "seed " << seed;
      ASSERT_EQ(right_key.starts_with(prefix), part < common) << "seed " << seed;
    }
  }
}

TEST(Key, AppendsLongValues) {
  const Schema schema{{BytesColumn()}, {{0}}};
  const std::string text(8000, 'k');
  std::string expected = "before";
  for (int group = 1; group < 1000; ++group) expected += "kkkkkkkk\x09";
  expected += "kkkkkkkk\x08";
  std::string key = "before";
  AppendKeyPart(key, schema, 0, Value::Bytes(text));
  EXPECT_EQ(key, expected);
}

TEST(Key, APartThatIsCutShortIsNotCommon) {
  const Schema schema{{IntegerColumn(1), BytesColumn(true)}, {{0}, {1}}};
  const std::string key = KeyOf(schema, {Value::Integer(1), Value::Bytes("two groups")});
  for (std::size_t size = 1; size < key.size(); ++size) {
    EXPECT_EQ(CommonKeyParts(schema, key.substr(0, size), key), 1);
  }
}

class RowTest : public testing::Test {
 protected:
  Schema schema_{{BytesColumn(), IntegerColumn(2), IntegerColumn(1, true), BytesColumn(true)},
                 {{1}}};
  std::vector<Value> row_{Value::Bytes("ab"), Value::Integer(0x0102), Value::Null(),
                          Value::Bytes("c")};
};

TEST_F(RowTest, HasPinnedBytes) {
  EXPECT_EQ(RowOf(schema_, row_, false), FromHex("04 026162 0102 00 010163"));
  EXPECT_EQ(RowOf(schema_, row_, true), FromHex("00 0102"));
}

TEST_F(RowTest, ADeletionIsBlankOutsideItsKey) {
  const std::string encoded = RowOf(schema_, row_, true);
  EXPECT_TRUE(IsTombstone(encoded));
  EXPECT_EQ(Must(Read(encoded, schema_)),
            (std::vector{Value::Bytes(""), row_[1], Value::Null(), Value::Null()}));
}

TEST_F(RowTest, ColumnsAddedLaterReadAsAbsent) {
  const std::string encoded = RowOf(schema_, row_, false);
  schema_.columns.push_back({.absent_integer = 7});
  schema_.columns.push_back({.kind = ColumnKind::kBytes, .absent_bytes = "new"});
  schema_.columns.push_back({.nullable = true, .absent_null = true});
  row_.insert(row_.end(), {Value::Integer(7), Value::Bytes("new"), Value::Null()});
  EXPECT_EQ(Must(Read(encoded, schema_)), row_);
}

TEST(Row, AColumnThatWasMadeNullableListsItsNullAtTheEnd) {
  Schema schema{{IntegerColumn(1), IntegerColumn(2, true), IntegerColumn(1)}, {{0}}};
  schema.columns[1].made_nullable = true;
  const std::vector<Value> with_null{Value::Integer(7), Value::Null(), Value::Integer(9)};
  std::string encoded;
  AppendRow(encoded, schema, with_null, false);
  EXPECT_EQ(encoded, FromHex("03 07 0000 09 01"));
  std::vector<Value> row(3);
  EXPECT_TRUE(ReadRow(encoded, schema, row));
  EXPECT_EQ(row, with_null);
  EXPECT_TRUE(ReadRow(FromHex("03 07 0000 09"), schema, row));
  EXPECT_EQ(row[1], Value::Integer(0));
  EXPECT_FALSE(ReadRow(FromHex("03 07 0000 09 02"), schema, row)) << "NULL where none may be";
}

TEST_F(RowTest, RejectsNonsense) {
  for (const bool deleted : {false, true}) {
    const std::string encoded = RowOf(schema_, row_, deleted);
    for (std::size_t size = 0; size < encoded.size(); ++size) {
      EXPECT_TRUE(FailsWith(Read(encoded.substr(0, size), schema_), ErrorCode::kCorrupt));
    }
    EXPECT_TRUE(FailsWith(Read(encoded + "x", schema_), ErrorCode::kCorrupt));
  }
  for (const char* hex : {"05 00 0102 00 00", "04 00 0102 0207 00", "8000 0102"}) {
    EXPECT_TRUE(FailsWith(Read(FromHex(hex), schema_), ErrorCode::kCorrupt)) << hex;
  }
}

TEST_F(RowTest, RoundTripsWhenWideAndLong) {
  const std::string text(100000, 't');
  row_[0] = Value::Bytes(text);
  schema_.columns.resize(4096, IntegerColumn(8, true));
  row_.resize(4096, Value::Integer(UINT64_MAX));
  const std::string encoded = RowOf(schema_, row_, false);
  EXPECT_FALSE(IsTombstone(encoded));
  EXPECT_EQ(Must(Read(encoded, schema_)), row_);
}

TEST_F(RowTest, RoundTripsForAnySchema) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Sampler sampler(seed);
    const Schema schema = sampler.AnySchema();
    const auto row = sampler.AnyRow(schema);
    ASSERT_EQ(Must(Read(RowOf(schema, row, false), schema)), row) << "seed " << seed;
    ASSERT_EQ(KeyOf(schema, Must(Read(RowOf(schema, row, true), schema))), KeyOf(schema, row))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace coldbase::format

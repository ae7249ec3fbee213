#include "cells/map/schema_inference.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/utf8.h"
#include "hbase/names.h"

namespace coldbase::cells {
namespace {

using namespace std::string_literals;
using Texts = std::vector<std::string>;

std::string TypeFor(const Texts& cells) {
  TypeInference types;
  for (const std::string& cell : cells) types.Observe(cell);
  return types.InferType().sql + (types.InferType().binary ? "#b" : "");
}

TEST(TypeInference, ChoosesTheTypeThatHoldsEveryCell) {
  const std::vector<std::pair<Texts, std::string>> cases = {
      {{"0", "-9223372036854775808"}, "BIGINT"},
      {{"1", "9223372036854775808"}, "DECIMAL(38,0)"},
      {{"-0.50", "12.25"}, "DECIMAL(38,2)"},
      {{"3", "2.125"}, "DECIMAL(38,3)"},
      {{"-" + std::string(65, '9')}, "DECIMAL(65,0)"},
      {{"5.0", "0.001", "0.0"}, "DOUBLE"},
      {{"1.0E7", "-1.25E-4"}, "DOUBLE"},
      {{"1.0E7", "0.1000000000000000000001"}, "TEXT"},
      {{"true", "false"}, "BOOLEAN"},
      {{"true", "1"}, "TEXT"},
      {{"2016-02-29"}, "DATE"},
      {{"2016-01-13 05:00:50"}, "DATETIME"},
      {{"2016-01-13 05:00:50.0"}, "DATETIME(1)"},
      {{"2016-01-13 05:00:50.0", "2016-01-13 05:00:50.12"}, "DATETIME(6)"},
      {{"2016-01-13", "2016-01-13 05:00:50"}, "TEXT"},
      {{"\0\0\0\1"s, "abcd"}, "INT#b"},
      {{"\0\0\0\0\0\0\0\1"s}, "BIGINT#b"},
      {{"\0\0\0\1"s, "\0\0\0\0\0\0\0\1"s}, "BLOB#b"},
      {{"abcd", "a\tb\n"}, "TEXT"},
      {{std::string(20000, 'a')}, "LONGTEXT"},
      {{std::string(20000, '\xff')}, "LONGBLOB#b"},
  };
  for (const auto& [cells, type] : cases) EXPECT_EQ(TypeFor(cells), type) << cells.front();
}

TEST(TypeInference, WhatOnlyLooksLikeANumberOrATimeStaysText) {
  for (const std::string& cell : Texts{"",
                                       "007",
                                       "+1",
                                       "-0",
                                       "-0.0",
                                       " 1",
                                       "1 ",
                                       "1.",
                                       ".5",
                                       "00.5",
                                       "1.2.3",
                                       "12E45",
                                       "1e5",
                                       "1.0E999",
                                       "NaN",
                                       "inf",
                                       "0x10",
                                       "TRUE",
                                       std::string(66, '9'),
                                       "0." + std::string(31, '1'),
                                       "2015-02-29",
                                       "2016-13-01",
                                       "0000-00-00",
                                       "2016-1-3",
                                       "2016-01-13 24:00:00",
                                       "2016-01-13 05:00:60",
                                       "2016-01-13T05:00:50",
                                       "2016-01-13 05:00:50.",
                                       "2016-01-13 05:00:50.1234567"}) {
    EXPECT_EQ(TypeFor({cell}), "TEXT") << cell;
  }
}

TEST(Characters, OnlyWellFormedUtf8IsDecoded) {
  EXPECT_EQ(DecodeUtf8("aé€😀"), U"aé€😀");
  for (const char* const bytes :
       {"\x80", "\xC3", "\xC3(", "\xC0\xAF", "\xE0\x80\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80",
        "\xF8\x88\x80\x80\x80", "\xFF"}) {
    EXPECT_FALSE(DecodeUtf8(bytes)) << hbase::ShowText(bytes);
  }
}

TEST(SchemaInference, FamiliesBecomeJsonWhenTheMappingWouldGrowTooLong) {
  const Texts families{"a", "b"};
  SchemaInference inference(families);
  for (const std::string& family : families) {
    for (int i = 0; i < 100; ++i) {
      inference.Observe({.key = "k", .cells = {{family, fmt::format("{:0100}", i), "\xff"}}});
    }
  }
  const MappedTable table = inference.InferTable();
  ASSERT_EQ(table.columns.size(), 1 + 100 + 1);
  EXPECT_EQ(table.columns.back().entry, "b:#s:b");
}

TEST(Statement, QuotesWhateverItIsGiven) {
  const MappedTable table{
      .name = {"d", "t`"},
      .source = {"default", "s"},
      .columns = {{"a", "INT", ":key"}, {"b`", "DATE", ":key"}, {"c", "TEXT", "f:it's"}},
      .primary_key = {"a", "b`"},
      .key_separator = "\\",
      .comments = {"one\ntwo"}};
  EXPECT_EQ(CreateStatement(table), R"(-- one\x0Atwo
CREATE TABLE `d`.`t``` (
  `a` INT,
  `b``` DATE,
  `c` TEXT,
  PRIMARY KEY (`a`, `b```)
) ENGINE=HBASE CHARSET=utf8mb4 LAYOUT=CELLS EXTERNAL=YES HBASE_TABLE='s'
  MAPPING=':key,:key,f:it''s' KEY_SEPARATOR='\\';
)");
}

}  // namespace
}  // namespace coldbase::cells

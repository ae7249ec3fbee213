// What a CELLS table does before it reaches HBase. tests/sql/cells has the rest.
#include <gtest/gtest.h>

#include "support/result_matchers.h"
#include "table/cells/cell_format.h"
#include "table/cells/stored_design.h"
#include "table/open_layout.h"
#include "table/test_adapter.h"

namespace coldbase::table {
namespace {

std::shared_ptr<const TableSpec> InCells(TableSpec spec, cells::Options options) {
  spec.layout = LayoutKind::kCells;
  spec.options = std::move(options);
  return std::make_shared<TableSpec>(std::move(spec));
}

TEST(CellsLayout, AValueIsTheTextOfItsCell) {
  const auto spec = InCells(People(), {{"FAMILY", "f"}});
  const auto layout = Must(NewLayout(spec));
  const cells::Design design =
      Must(DecodeDesign(layout->definition().base.value_or(db::BaseTableDefinition())));
  EXPECT_EQ(design.slots[kName].family + ':' + design.slots[kName].qualifier, "f:name");

  TestHost host;
  const auto encoder = layout->NewEncoder(host);
  const std::vector<Byte> record = Person(*spec, -12, "Ann");
  const format::Row row = Must(encoder->Encode(record.data(), 0)).front();
  EXPECT_EQ(row[kId].bytes, "-12");
  EXPECT_EQ(row[kName].bytes, "Ann");
}

TEST(CellsLayout, OtherOptionsOpenTheTableButDoNotFitIt) {
  const db::TableDefinition stored =
      Must(NewLayout(InCells(People(), {{"TTL", "60"}})))->definition();
  EXPECT_TRUE(DefinitionFits(InCells(People(), {{"TTL", "60"}}), stored));
  EXPECT_FALSE(DefinitionFits(InCells(People(), {}), stored));
  EXPECT_EQ(Must(OpenLayout(InCells(People(), {}), stored))->lifetime_s(), 60);
}

TEST(CellsLayout, AMappedKeyOfDigitsIsNotInOrder) {
  TableSpec spec = People();
  spec.schema.keys.pop_back();
  const auto ordered = [&](const char* mapping) {
    return Must(NewLayout(InCells(spec, {{"MAPPING", mapping}})))->capabilities().ordered_keys;
  };
  EXPECT_FALSE(ordered(":key,f:name"));
  spec.schema.columns[kId].is_signed = false;
  EXPECT_TRUE(ordered(":key#b,f:name"));
}

TEST(CellsLayout, PackedRefusesTheOptionsOfCells) {
  TableSpec spec = People();
  spec.options["TTL"] = "60";
  EXPECT_TRUE(FailsWith(NewLayout(std::make_shared<TableSpec>(spec)), ErrorCode::kInvalidArgument));
}

TEST(CellsLayout, MappedBytesAreBase64) {
  const auto format =
      NewStringCell({.encoding = Encoding::kBlob, .charset = "binary"}, nullptr, {}, true);
  const auto read = [&](std::string_view cell) {
    std::string scratch;
    return std::string(
        format->FromCell(cell, scratch).value_or(format::Value::Bytes("refused")).bytes);
  };
  std::string scratch;
  EXPECT_EQ(format->ToCell(format::Value::Bytes("cold"), scratch), "Y29sZA==");
  EXPECT_EQ(read("Y29sZA=="), "cold");
  EXPECT_EQ(read("Y29s\r\nZGU=\n"), "colde");
  for (const char* bad :
       {"Y29sZA", "Y29sZA=", "Y2=sZA==", "Y29sZ===", "Y29sZA=A", "Y29s----", "Y29s!A=="}) {
    EXPECT_EQ(read(bad), "refused") << bad;
  }
}

}  // namespace
}  // namespace coldbase::table

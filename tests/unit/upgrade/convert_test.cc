#include "upgrade/convert.h"

#include <gtest/gtest.h>

#include "format/record.h"
#include "support/result_matchers.h"
#include "table/cells/stored_design.h"
#include "table/stored_layout.h"
#include "upgrade/format1/reader.h"

namespace coldbase::upgrade {
namespace {

std::string FromHex(const std::string& hex) {
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    bytes.push_back(static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16)));
  }
  return bytes;
}

// The conversion re-encodes these two records without knowing today's structs.
TEST(Convert, TheTableLayerReadsAConvertedDefinition) {
  const cells::Design design{"s",
                             "t",
                             true,
                             false,
                             cells::Shape::kVersions,
                             {{cells::Role::kChanges, "c", "f", "q", true, false, 4}},
                             5,
                             "_",
                             true,
                             6,
                             {{"A", "B"}},
                             7,
                             "x",
                             {"m"}};
  format1::Table old{.state = {.id = 1, .name = "d/t"}, .indexes = {{}}};
  old.definition = {
      {{format::Schema{{{}}, {{0}}}, 1, {0}}},
      FromHex("020200010109"),
      Must(format1::Decode<format1::CellDesign>(
          FromHex("0e0173017401000301070a01630166017101000405015f010601020141014207017801016d")))};
  format1::State state;
  state.tables[1] = old;

  const db::Catalog catalog = Must(ConvertCatalog(state));
  const db::TableDefinition& definition = *catalog.Find(1)->definition;
  EXPECT_EQ(definition.base, table::EncodeDesign(design));
  EXPECT_EQ(Hex(table::EncodeDesign(design).layout),
            "480173017401000301140a01630166017101000405015f010601080141014207017801016d");
  EXPECT_EQ(Must(format::DecodeRecord<table::StoredLayout>(definition.layout)),
            (table::StoredLayout{{0, 1}, {9}}));
  EXPECT_EQ(definition.logical_schema, "");
}

// A server died while it was adding partition c to d/t, and had left a work table earlier.
TEST(Convert, EveryStoredTableBecomesAPartitionOfOneSqlTable) {
  format1::State state;
  for (const char* name : {"d/t#P#b", "d/t#P#a", "d/t#P#c", "d/#sql-alter-1#P#a", "d/orphan"}) {
    const std::uint64_t id = state.tables.size() + 1;
    state.tables[id] = {.state = {.id = id, .name = name}};
    state.names[name] = id;
  }
  state.tables[1].state.description = {"v1", "frm", "par", {"#P#b", "#P#a"}};
  state.described["d/t"] = 1;

  const db::Catalog catalog = Must(ConvertCatalog(state));
  EXPECT_EQ(catalog.FindSqlTable("d/t")->partitions,
            (std::vector<db::Partition>{{"b", 1}, {"a", 2}}));
  EXPECT_EQ(catalog.FindDefinition("d/t")->bytes, "\3frm\3par");
  EXPECT_TRUE(catalog.FindSqlTable(catalog.Find(3)->sql_table)->hidden);
  EXPECT_TRUE(catalog.FindSqlTable(catalog.Find(4)->sql_table)->hidden);
  EXPECT_EQ(catalog.FindByName("d/orphan")->id, 5U);

  // Under a DDL lock the description may be out of date, so the server's files decide.
  state.ddl_locks["d/t"] = {.switching = true, .before = state.tables[1].state.description};
  const db::Catalog locked = Must(ConvertCatalog(state));
  EXPECT_EQ(locked.FindDefinition("d/t"), nullptr);
  EXPECT_EQ(locked.FindByName("d/t", "c")->id, 3U);
}

}  // namespace
}  // namespace coldbase::upgrade

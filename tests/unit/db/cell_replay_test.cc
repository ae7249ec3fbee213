// What the journal says of CELLS tables. HBase's side is tested from SQL.
#include <gtest/gtest.h>

#include "base/bytes.h"
#include "db/catalog/image.h"
#include "db/catalog/replay.h"
#include "db/harness.h"
#include "format/row.h"

namespace coldbase::db {
namespace {

class CellReplay : public testing::Test {
 protected:
  void Append(std::uint64_t time_ms, Operations operations) {
    Must(Replay({.number = catalog_.number + 1,
                 .server = 9,
                 .time_ms = time_ms,
                 .operations = std::move(operations)},
                catalog_));
    // Everything must outlast a checkpoint.
    catalog_ = Must(FromImage(ToImage(catalog_)));
  }

  void Create(TableId id, const std::string& hbase_name, bool external) {
    Append(1, {CreateTable{id,
                           std::to_string(id),
                           {.indexes = {{schema_}},
                            .base = BaseTableDefinition{
                                .space = "default", .name = hbase_name, .external = external}}}});
  }

  Operation Row(TableId id) const {
    std::string row;
    format::AppendRow(row, schema_, std::vector{format::Value::Integer(catalog_.number)}, false);
    WriteRows write{.table = id, .indexes = {{}}};
    AppendSized(write.indexes.front().rows, row);
    return write;
  }

  std::vector<std::uint64_t> Timestamps(TableId id) const {
    std::vector<std::uint64_t> timestamps;
    for (const Layer& layer : catalog_.Find(id)->indexes.front())
      timestamps.push_back(layer.timestamp);
    return timestamps;
  }

  const format::Schema schema_{{{}}, {{0}}};
  Catalog catalog_;
};

using StampList = std::vector<std::uint64_t>;

TEST_F(CellReplay, TimestampsRiseWhateverTheClockDoes) {
  Create(1, "a", true);
  for (const std::uint64_t time_ms : {100, 100, 50, 200}) Append(time_ms, {Row(1)});
  EXPECT_EQ(Timestamps(1), (StampList{100, 101, 102, 200}));
  Append(300, {RecordApplied{1, 101}});
  EXPECT_EQ(Timestamps(1), (StampList{102, 200}));
}

TEST_F(CellReplay, ARaiseReachesOnlyTheMappingsOfOneHBaseTable) {
  Create(1, "a", true);
  Create(2, "a", true);
  Create(3, "b", true);
  Append(10, {RaiseTimestampFloor{"a", 500}});
  for (const TableId id : {1, 2, 3}) Append(20 + id, {Row(id)});
  EXPECT_EQ(Timestamps(1), StampList{501});
  EXPECT_EQ(Timestamps(2), StampList{502});
  EXPECT_EQ(Timestamps(3), StampList{23});
}

TEST_F(CellReplay, WhatCameBeforeTheBuildIsOneCommit) {
  Create(1, "a", false);
  Append(10, {Row(1)});
  Append(20, {Row(1)});
  Append(30, {BuildBaseTable{1}});
  EXPECT_EQ(Timestamps(1), StampList{30});
}

TEST_F(CellReplay, TruncateLeavesTheOldHBaseTableToItsServer) {
  Create(1, "a", false);
  Append(10, {BuildBaseTable{1}});
  const std::string owner = catalog_.Find(1)->Owner();
  Append(20, {TruncateTable{1}});
  EXPECT_FALSE(catalog_.Find(1)->built);
  EXPECT_NE(catalog_.Find(1)->Owner(), owner);
  ASSERT_NE(catalog_.pending_deletions.Find(owner), nullptr);
  EXPECT_EQ(catalog_.pending_deletions.Find(owner)->server, 9);
}

TEST_F(CellReplay, ADroppedExternalTableStaysUntilItIsApplied) {
  Create(1, "a", true);
  Append(10, {Row(1)});
  const std::string owner = catalog_.Find(1)->Owner();
  Append(20, {DropTable{1}});
  EXPECT_EQ(catalog_.FindByName("1"), nullptr);
  EXPECT_EQ(Timestamps(1), StampList{10});
  Append(30, {RecordApplied{1, 10}});
  EXPECT_EQ(catalog_.Find(1), nullptr);
  EXPECT_EQ(catalog_.pending_deletions.Find(owner), nullptr);
}

}  // namespace
}  // namespace coldbase::db

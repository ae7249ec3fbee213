// Envelopes, data blocks and directory blocks.
#include <gtest/gtest.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>
#include <thread>

#include "format/block_samples.h"
#include "format/directory_block.h"
#include "format/envelope.h"
#include "format/key.h"
#include "format/samples.h"
#include "support/result_matchers.h"

namespace coldbase::format {
namespace {

struct Entry {
  std::vector<Value> row;
  bool deleted = false;

  bool operator==(const Entry&) const = default;
};

Result<std::vector<Entry>> EntriesOf(const DataBlock& block) {
  std::vector<Entry> entries(block.rows());
  for (std::size_t row = 0; row < block.rows(); ++row) entries[row].deleted = block.deleted(row);
  for (std::size_t index = 0; index < block.columns(); ++index) {
    CB_ASSIGN(const DecodedColumn* column, block.DecodeRows(index, {0, block.rows()}));
    for (std::size_t row = 0; row < block.rows(); ++row) {
      entries[row].row.push_back(column->At(row));
    }
  }
  return entries;
}

// Decodes everything and touches every byte, so that a sanitizer sees any stray pointer.
Result<std::string> AllBytes(const EncodedBlock& encoded) {
  CB_ASSIGN(const Block block, Parse(encoded));
  CB_ASSIGN(const std::vector<Entry> entries, EntriesOf(*block));
  std::string bytes;
  for (const Entry& entry : entries) {
    for (const Value& value : entry.row) bytes.append(value.bytes);
  }
  return bytes;
}

EncodedBlock Build(DataBlockBuilder& builder, const std::vector<Entry>& entries,
                   ZoneMap& zone_map) {
  for (const Entry& entry : entries) builder.Add(entry.row, entry.deleted);
  return builder.Finish(zone_map);
}

EncodedBlock Build(const Schema& schema, const std::vector<Entry>& entries,
                   std::size_t page_bytes = kDefaultPageBytes) {
  DataBlockBuilder builder(schema, page_bytes);
  ZoneMap zone_map;
  return Build(builder, entries, zone_map);
}

ZoneMap SummaryOf(const Schema& schema, const Entry& entry) {
  ZoneMap zone_map{.entries = 1, .tombstones = entry.deleted ? 1U : 0U};
  AppendKey(zone_map.first_key, schema, entry.row);
  zone_map.last_key = zone_map.first_key;
  zone_map.ranges.resize(schema.columns.size());
  for (std::size_t i = 0; i < schema.columns.size() && !entry.deleted; ++i) {
    const Value& value = entry.row[i];
    if (value.null) {
      zone_map.ranges[i].has_null = true;
    } else if (schema.columns[i].kind == ColumnKind::kInteger) {
      zone_map.ranges[i] = {value.integer, value.integer};
    }
  }
  return zone_map;
}

std::vector<Entry> AnyEntries(Sampler& sampler, const Schema& schema, std::size_t at_most) {
  const bool with_deletions = sampler.Below(2) == 0;
  std::map<std::string, Entry> by_key;
  for (std::size_t i = 0; i < at_most; ++i) {
    Entry entry{sampler.AnyRow(schema), with_deletions && sampler.Below(3) == 0};
    if (entry.deleted) {
      const std::vector<Value> full = entry.row;
      for (std::size_t j = 0; j < full.size(); ++j) {
        entry.row[j] = {.null = schema.columns[j].nullable};
      }
      for (const KeyPart& part : schema.key) entry.row[part.column] = full[part.column];
    }
    by_key[SummaryOf(schema, entry).first_key] = entry;
  }
  std::vector<Entry> entries;
  entries.reserve(by_key.size());
  for (const auto& [key, entry] : by_key) entries.push_back(entry);
  return entries;
}

// The worked example of docs/format.md.
class Example : public testing::Test {
 protected:
  Schema schema_{{IntegerColumn(2), BytesColumn(true)}, {{0}}};
  std::vector<Entry> entries_{{{Value::Integer(7), Value::Bytes("tea")}},
                              {{Value::Integer(8), Value::Null()}, true},
                              {{Value::Integer(9), Value::Bytes("milk")}}};
  std::string payload_ =
      FromHex("03 01020002 02 05 00 00 000702 12 01 01020002 00 000302 08007465616d696c6b");
  std::string sealed_ = FromHex("4401") + payload_ + FromHex("9622380a2fac7cff");
};

TEST_F(Example, IsWrittenAsDocumented) {
  DataBlockBuilder builder(schema_);
  DirectoryEntry entry{.place = {0, sealed_.size()}};
  EXPECT_EQ(Hex(Build(builder, entries_, entry.zone_map).payload), Hex(payload_));
  EXPECT_EQ(Hex(Seal(Kind::kDataBlock, "here", payload_)), Hex(sealed_));
  const std::string directory = FromHex("00 01 00 29 020007 020009 03 01 02 020e02 00");
  EXPECT_EQ(Hex(EncodeDirectory({&entry, 1})), Hex(directory));
  EXPECT_EQ(Must(DecodeDirectory(directory)), std::vector{entry});
}

TEST_F(Example, IsReadAsDocumented) {
  const Block block = Must(Parse(Whole(Must(Unseal(Kind::kDataBlock, "here", sealed_)))));
  EXPECT_EQ(Must(EntriesOf(*block)), entries_);
  EXPECT_EQ(Must(block->DecodeRow(0, 0))->kind(), ColumnKind::kInteger);
  EXPECT_EQ(Must(block->DecodeRow(1, 0))->kind(), ColumnKind::kBytes);
}

TEST_F(Example, EveryFlipAndTruncationIsCaught) {
  const auto expect_corrupt = [](const std::string& damaged) {
    EXPECT_TRUE(FailsWith(Unseal(Kind::kDataBlock, "here", damaged), ErrorCode::kCorrupt));
  };
  ForEachFlip(sealed_, expect_corrupt);
  for (std::size_t size = 0; size < sealed_.size(); ++size) expect_corrupt(sealed_.substr(0, size));
  expect_corrupt(sealed_ + '\0');
}

TEST_F(Example, GoodBytesInTheWrongPlaceAreCaught) {
  EXPECT_TRUE(FailsWith(Unseal(Kind::kDataBlock, "there", sealed_), ErrorCode::kCorrupt));
  EXPECT_TRUE(FailsWith(Unseal(Kind::kDirectoryBlock, "here", sealed_), ErrorCode::kCorrupt));
}

TEST(Envelope, OnlyAnotherVersionIsUnsupported) {
  const auto unseal = [](char version) -> Status {
    std::string sealed = {'R', version};
    AppendFixed(sealed, XXH3_64bits_withSeed(sealed.data(), 2, XXH3_64bits("a", 1)), 8);
    CB_TRY(Unseal(Kind::kRoot, "a", sealed));
    return {};
  };
  EXPECT_TRUE(FailsWith(unseal(0), ErrorCode::kCorrupt));
  EXPECT_TRUE(FailsWith(unseal(1), ErrorCode::kUnsupported));
  EXPECT_TRUE(unseal(2).has_value());
  EXPECT_TRUE(FailsWith(unseal(3), ErrorCode::kUnsupported));
}

// Enough rows of each shape to bring in zstd and the nesting of codecs.
class Orders : public testing::Test {
 protected:
  Orders() {
    constexpr std::array<std::string_view, 3> kTowns = {"Leeds", "", "Newcastle upon Tyne"};
    for (std::uint64_t i = 0; i < 200; ++i) {
      const std::string& path = paths_.emplace_back("/orders/" + std::to_string(995 + i));
      entries_.push_back({{Value::Integer(i * i / 3 + i), Value::Integer(i / 50 << 40),
                           i % 9 == 0 ? Value::Null() : Value::Integer(i * i % 7 * 1234567),
                           Value::Bytes(kTowns[i % 3]), Value::Bytes(path)}});
    }
  }

  Schema schema_{
      {IntegerColumn(4), IntegerColumn(8), IntegerColumn(4, true), BytesColumn(), BytesColumn()},
      {{0}}};
  std::deque<std::string> paths_;
  std::vector<Entry> entries_;
};

// These bytes must stay readable whatever the encoder comes to choose.
TEST_F(Orders, AStoredBlockStillDecodes) {
  const std::string sealed = FromHex(
      "4401c8010005e701000003000102090004102060000102050c183880004102050a163060d0c0818307102044"
      "90206102050a152c58b8800143060d1a3670e0d0c183870f204084102162040912254c98388102450a152a56"
      "b060d1c2858b173060c4902163060d1a356cd8b88103470e1d3a76f0e0d1c3878f1f40800411226408112245"
      "8c183982044912254a963061d2c489932750a0449122650a152a55ac58b982054b162d5ab670e1d2c58b972f"
      "60c0841123660c193265cc983983064d1a356ad6b061d3c68d9b3770e0c49123670e1d3a75ecd8b983074f1e"
      "3d7af6f0e1d3c78f9f3f8000051224681021420f0000040400008080808080400032007400171a0001020408"
      "102040800001020408102040800001020408102040050401001787d6120eada5436b0900000001000300a620"
      "9bc2680aa34d8c3685da144653186d61b429d1a6309bc2680aa34d8c3685da144653186d61b429d1a6309bc2"
      "680aa34d8c3685da144653186d61b429d1a63003440100030300010005054c19004c656564734e6577636173"
      "746c652075706f6e2054796e6503000200011a01c7011628b52ffd20c76d00003000000202020301003e2957"
      "04a3010100010402000b020005fc02042a010004a0b8bababababababababab9bababababababababa010104"
      "3080808080808080808080808080808080808080306401e9016028b52ffd20e9bd0200e4022f6f7264657273"
      "2f39393536373839313030303132333432333435363738393130323334353637383930313233341300600bd8"
      "0736035bc03eb019d8020af0c2116c06b6807d6033b005ec039b812d2e05846c360121dfac792d720871");
  const Block block = Must(Parse(Whole(Must(Unseal(Kind::kDataBlock, "orders", sealed)))));
  EXPECT_EQ(Must(EntriesOf(*block)), entries_);
}

TEST_F(Orders, UnsealedDamageIsSurvived) {
  for (const std::size_t page_bytes : {kDefaultPageBytes, std::size_t{256}}) {
    EncodedBlock block = Build(schema_, entries_, page_bytes);
    EXPECT_EQ(block.columns.empty(), page_bytes == kDefaultPageBytes);
    std::vector<std::string*> payloads{&block.payload};
    for (auto& column : block.columns) payloads.push_back(&column.payload);
    for (std::string* payload : payloads) {
      const std::string intact = *payload;
      for (std::size_t size = 0; size < intact.size(); ++size) {
        *payload = intact.substr(0, size);
        EXPECT_TRUE(FailsWith(AllBytes(block), ErrorCode::kCorrupt));
      }
      ForEachFlip(intact, [&](const std::string& damaged) {
        *payload = damaged;
        const auto bytes = AllBytes(block);
        EXPECT_TRUE(bytes || bytes.Is(ErrorCode::kCorrupt) || bytes.Is(ErrorCode::kUnsupported));
      });
      *payload = intact;
    }
  }
}

TEST_F(Orders, ThreadsShareOneDecodingOfAColumn) {
  const EncodedBlock encoded = Build(schema_, entries_, 256);
  const auto decode = [](const Block& block) { return Must(block->DecodeRows(4, {0, 200})); };
  const Block alone = Must(Parse(encoded));
  decode(alone);
  for (int round = 0; round < 50; ++round) {
    const Block block = Must(Parse(encoded));
    std::array<const DecodedColumn*, 4> seen{};
    std::vector<std::thread> threads;
    threads.reserve(seen.size());
    for (auto& column : seen) threads.emplace_back([&] { column = decode(block); });
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(std::ranges::count(seen, decode(block)), seen.size());
    EXPECT_EQ(block->DecodedBytes(), alone->DecodedBytes());
  }
}

// The second worked example of docs/format.md.
TEST(PagedBlock, IsWrittenAndReadAsDocumented) {
  const Schema schema{{IntegerColumn(2), BytesColumn()}, {{0}}};
  const std::vector<Entry> entries{{{Value::Integer(7), Value::Bytes("tea")}},
                                   {{Value::Integer(8), Value::Bytes("milk")}},
                                   {{Value::Integer(9), Value::Bytes("tea")}}};
  const EncodedBlock documented{
      Kind::kBlockHead,
      FromHex("03 00 01 020009 02 10 800000 01 05 0000000702 05 0000000900"
              "2a 800102 00 0c 010000000400 05006d696c6b 0b 010000000300 0400746561"
              "01 05 0000000101 05 0000000100")};
  EXPECT_EQ(Hex(Build(schema, entries, 16).payload), Hex(documented.payload));
  EXPECT_EQ(Must(EntriesOf(*Must(Parse(documented)))), entries);
}

TEST(DataBlock, RoundTripsAndSummarisesForAnySchema) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Sampler sampler(seed);
    const Schema schema = sampler.AnySchema();
    DataBlockBuilder builder(schema, std::size_t{16} << sampler.Below(12));
    ZoneMap zone_map;
    for (const std::size_t at_most : {1 + sampler.Below(200), 1 + sampler.Below(4)}) {
      const std::vector<Entry> entries = AnyEntries(sampler, schema, at_most);
      const Block block = Must(Parse(Build(builder, entries, zone_map)));
      ASSERT_EQ(Must(EntriesOf(*block)), entries);
      for (std::size_t row = 0; row < entries.size(); ++row) {
        const DataBlock::RowRange rows = block->FindKey(SummaryOf(schema, entries[row]).first_key);
        ASSERT_TRUE(rows.first <= row && row <= rows.end);
        const std::size_t column = sampler.Below(schema.columns.size());
        const Block undecoded = block->WithoutDecodedPages();
        ASSERT_EQ(Must(undecoded->DecodeRow(column, row))->At(row), entries[row].row[column]);
      }
      ZoneMap expected;
      for (const Entry& entry : entries) expected.Extend(SummaryOf(schema, entry));
      ASSERT_EQ(zone_map, expected);
    }
  }
}

TEST(DataBlock, RejectsNonsense) {
  const auto fails = [](std::string_view hex, ErrorCode code = ErrorCode::kCorrupt) {
    return FailsWith(AllBytes(Whole(FromHex(hex))), code);
  };
  EXPECT_EQ(Must(AllBytes(Whole(FromHex("01 00 01 05 0000000700")))), "");
  EXPECT_TRUE(fails("00 00 01 02 0000")) << "no rows";
  EXPECT_TRUE(fails("818004 00 01 05 0000000700")) << "too many rows";
  EXPECT_TRUE(fails("01 00 00")) << "no columns";
  EXPECT_TRUE(fails("01 00 01 05 0000000700 00")) << "bytes after the block";
  EXPECT_TRUE(fails("01 00 01 06 000000070000")) << "bytes after a column";
  EXPECT_TRUE(fails("01 01020002 01 05 0000000700")) << "a deletion past the last row";
  EXPECT_TRUE(fails("02 01020003 01 05 0000000700")) << "miscounted deletions";
  EXPECT_TRUE(fails("01 00 01 05 0200000700", ErrorCode::kUnsupported)) << "column kind";
  EXPECT_TRUE(fails("01 00 01 05 0000630700", ErrorCode::kUnsupported)) << "codec";
}

TEST(DataBlock, DecodesOnlyThePagesOfOneRow) {
  constexpr std::size_t kRows = 16000;
  constexpr std::size_t kPageRows = kDefaultPageBytes / 8;
  const Schema schema{{IntegerColumn(8), IntegerColumn(8), IntegerColumn(8), BytesColumn()}, {{0}}};
  Sampler sampler(1);
  std::deque<std::string> texts;
  std::vector<Entry> entries;
  for (std::size_t i = 0; i < kRows; ++i) {
    texts.push_back(std::to_string(sampler.Below(3000)) + std::string(26, 'x'));
    entries.push_back({{Value::Integer(i), Value::Integer(sampler.Below(60000)),
                        Value::Integer(i * 50 + sampler.Below(2)), Value::Bytes(texts.back())}});
  }
  const Block block = Must(Parse(Build(schema, entries)));
  // Linear and bit-packed integers are read in place. A code and a dictionary page give a string.
  const std::array<std::size_t, 4> most = {0, 0, 3 * kPageRows, 3 * kPageRows + kDefaultPageBytes};
  for (std::size_t column = 0; column < most.size(); ++column) {
    const std::size_t before = block->DecodedBytes();
    EXPECT_EQ(Must(block->DecodeRow(column, 9000))->At(9000), entries[9000].row[column]);
    EXPECT_GT(block->DecodedBytes() - before, most[column] / 4);
    EXPECT_LT(block->DecodedBytes() - before, most[column] + 1024);
  }
  const Block undecoded = block->WithoutDecodedPages();
  EXPECT_EQ(undecoded->DecodedBytes(), 0);
  EXPECT_EQ(undecoded->StoredBytes(), block->StoredBytes());
}

std::size_t RowsUntilFull(const Schema& schema, std::vector<Value> row) {
  DataBlockBuilder builder(schema);
  for (; !builder.Full(); ++row[0].integer) builder.Add(row, false);
  const std::size_t rows = builder.rows();
  ZoneMap zone_map;
  const Block block = Must(Parse(builder.Finish(zone_map)));
  EXPECT_FALSE(builder.Full());
  EXPECT_TRUE(Must(block->DecodeRow(row.size() - 1, rows - 1))->At(rows - 1) == row.back());
  return rows;
}

TEST(DataBlockBuilder, IsFullByRowsOrByBytes) {
  const Schema narrow{{IntegerColumn(4), BytesColumn()}, {{0}}};
  EXPECT_EQ(RowsUntilFull(narrow, {{}, Value::Bytes("a")}), 16384);
  EXPECT_EQ(RowsUntilFull(narrow, {{}, Value::Bytes(std::string(1016, 'a'))}), 1280);
  EXPECT_EQ(RowsUntilFull(narrow, {{}, Value::Bytes(std::string(20 << 20, 'a'))}), 1);
  const Schema wide{std::vector(4000, IntegerColumn(8)), {{0}}};
  EXPECT_EQ(RowsUntilFull(wide, std::vector<Value>(4000)), 128);
}

TEST(DataBlockBuilder, RefusesMoreRowsThanCanBeRead) {
  const Schema schema{{IntegerColumn(4)}, {{0}}};
  DataBlockBuilder builder(schema);
  const auto add = [&](std::uint64_t rows) {
    for (std::uint64_t i = 0; i < rows; ++i) builder.Add(std::array{Value::Integer(i * i)}, false);
  };
  add(65536);
  ZoneMap zone_map;
  const Block block = Must(Parse(builder.Finish(zone_map)));
  EXPECT_EQ(Must(block->DecodeRow(0, 65535))->At(65535).integer, 65535ULL * 65535);
  EXPECT_THROW(add(65537), std::length_error);
  EXPECT_THROW(builder.Finish(zone_map), std::logic_error);
}

TEST(ZoneMap, ExtendsOverLaterKeys) {
  ZoneMap zone_map{"a", "b", 2, 1, {{5, 6, false}, {}}};
  zone_map.Extend({"c", "d", 3, 1, {{1, 2, true}, {9, 9, false}}});
  zone_map.Extend({});
  EXPECT_EQ(zone_map, (ZoneMap{"a", "d", 5, 2, {{1, 6, true}, {9, 9, false}}}));
}

TEST(ZoneMap, RulesNothingOutForAColumnThatOneSideLacks) {
  const ZoneMap narrow{"a", "a", 1, 0, {}};
  const ZoneMap wide{"a", "a", 1, 0, {{5, 6, false}}};
  for (auto [zone_map, later] : {std::pair(narrow, wide), std::pair(wide, narrow)}) {
    zone_map.Extend(later);
    EXPECT_EQ(zone_map.ranges, (std::vector<ColumnRange>{{0, UINT64_MAX, true}}));
  }
}

TEST(ZoneMap, CountsItsMemory) {
  const ZoneMap zone_map{std::string(1000, 'a'), std::string(2000, 'b'), 1, 0,
                         std::vector<ColumnRange>(4000)};
  EXPECT_GT(zone_map.MemoryBytes(), 3000 + 4000 * sizeof(ColumnRange));
}

std::vector<DirectoryEntry> AnyDirectory(std::uint64_t seed, std::size_t at_most) {
  Sampler sampler(seed);
  const Schema schema = sampler.AnySchema();
  std::vector<DirectoryEntry> directory;
  for (const Entry& entry : AnyEntries(sampler, schema, at_most)) {
    if (directory.empty() || sampler.Below(3) == 0) {
      directory.push_back({.place = {directory.size(), sampler.Word()}});
    }
    directory.back().zone_map.Extend(SummaryOf(schema, entry));
  }
  return directory;
}

TEST(Directory, RoundTrips) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto directory = AnyDirectory(seed, 1 + seed);
    ASSERT_EQ(Must(DecodeDirectory(EncodeDirectory(directory))), directory) << "seed " << seed;
  }
}

TEST(Directory, ReadsPinnedMinimumsRelativeToTheEntryBefore) {
  EXPECT_EQ(Must(DecodeDirectory(
                FromHex("00 02 0009 0161 0162 02 00 01 021401 0109 0163 0163 01 00 01 030300"))),
            (std::vector<DirectoryEntry>{{{0, 9}, {"a", "b", 2, 0, {{10, 11, false}}}},
                                         {{1, 9}, {"c", "c", 1, 0, {{8, 8, true}}}}}));
}

TEST(Directory, RejectsNonsense) {
  const auto corrupt = [](std::string_view hex) {
    return FailsWith(DecodeDirectory(FromHex(hex)), ErrorCode::kCorrupt);
  };
  EXPECT_FALSE(corrupt("00 01 0009 0161 0162 02 00 00"));
  EXPECT_TRUE(corrupt("00 00")) << "empty";
  EXPECT_TRUE(corrupt("00 01 0009 0162 0161 02 00 00")) << "keys reversed";
  EXPECT_TRUE(corrupt("00 02 0009 0162 0162 01 00 00 0109 0161 0161 01 00 00")) << "out of order";
  EXPECT_TRUE(corrupt("00 01 0009 0161 0162 00 00 00")) << "no entries";
  EXPECT_TRUE(corrupt("00 01 0009 0161 0162 02 03 00")) << "too many deletions";
  EXPECT_TRUE(corrupt("00 01 0009 0161 0162 02 00 01 04")) << "unknown flag";
  EXPECT_TRUE(corrupt("00 01 0009 0161 0162 02 00 01 020101")) << "range wraps round";
}

TEST(Directory, UnsealedDamageIsSurvived) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const std::string payload = EncodeDirectory(AnyDirectory(seed, 12));
    for (std::size_t size = 0; size < payload.size(); ++size) {
      EXPECT_TRUE(FailsWith(DecodeDirectory(payload.substr(0, size)), ErrorCode::kCorrupt));
    }
    ForEachFlip(payload, [](const std::string& damaged) {
      const auto entries = DecodeDirectory(damaged);
      EXPECT_TRUE(!entries || !entries->empty());
    });
  }
}

}  // namespace
}  // namespace coldbase::format

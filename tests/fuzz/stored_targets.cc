// These get the bytes inside an envelope, since no fuzzer passes its checksum.
#include <array>
#include <memory>

#include "db/catalog/image.h"
#include "db/catalog/replay.h"
#include "format/record.h"
#include "format/row.h"
#include "fuzz/targets.h"
#include "unit/format/block_samples.h"

namespace coldbase::fuzz {
namespace {

using format::Value;

const format::Schema kNumbersAndText{
    {{}, {.nullable = true}, {.kind = format::ColumnKind::kBytes, .nullable = true}}, {{0}}};

// The period decides which codecs win.
std::string BlockOf(std::uint64_t rows, std::uint64_t period, format::ZoneMap& zone_map) {
  format::DataBlockBuilder builder(kNumbersAndText, period > 1 ? 128 : format::kDefaultPageBytes);
  for (std::uint64_t row = 0; row < rows; ++row) {
    const bool deleted = row % 11 == 10;
    const std::uint64_t number = row / 3 * 0x9E3779B9 % period;
    const std::string text = "text " + std::to_string(number);
    builder.Add(std::array{Value::Integer(row * period + number),
                           deleted ? Value::Null() : Value::Integer(number),
                           deleted ? Value::Null() : Value::Bytes(text)},
                deleted);
  }
  const format::EncodedBlock block = builder.Finish(zone_map);
  std::string bytes(1, static_cast<char>(block.kind));
  AppendSized(bytes, block.payload);
  for (const auto& [number, payload] : block.columns) {
    AppendVarint(bytes, number);
    AppendSized(bytes, payload);
  }
  return bytes;
}

// The reverse of the last step of BlockOf.
format::EncodedBlock SplitBlock(std::string_view bytes) {
  ByteReader reader(bytes);
  const bool has_head = reader.Fixed(1) == static_cast<std::uint8_t>(format::Kind::kBlockHead);
  format::EncodedBlock block{has_head ? format::Kind::kBlockHead : format::Kind::kDataBlock,
                             std::string(reader.Sized())};
  while (reader.ok() && !reader.Finished()) {
    block.columns.push_back(
        {static_cast<std::uint32_t>(reader.Varint()), std::string(reader.Sized())});
  }
  return block;
}

bool ReadBlock(std::string_view bytes) {
  if (const auto directory = format::DecodeDirectory(bytes)) {
    Require(!directory->empty(), "a directory has an entry");
    return true;
  }
  const auto block = format::Parse(SplitBlock(bytes));
  if (!block) return false;
  for (std::size_t index = 0; index < (*block)->columns(); ++index) {
    const auto column = (*block)->DecodeRows(index, {0, (*block)->rows()});
    if (!column) return false;
    for (std::size_t row = 0; row < (*block)->rows(); ++row) {
      const Value value = (*column)->At(row);
      Require(value.bytes.size() <= (*block)->DecodedBytes(), "a value lies within its column");
      // The sanitizer sees these.
      if (!value.bytes.empty()) Hex(std::string{value.bytes.front(), value.bytes.back()});
    }
  }
  return true;
}

struct Entries {
  std::vector<db::JournalEntry> list;

  static auto Fields(auto& self) { return std::tie(self.list); }
};

std::string JournalOf(const std::vector<db::Operations>& steps) {
  const db::TableDefinition table{.indexes = {{kNumbersAndText, 1, {0}}}};
  Entries entries{{{.number = 1, .server = 1, .operations = {db::CreateTable{1, "d/t", table}}}}};
  for (const db::Operations& step : steps)
    entries.list.push_back({.number = entries.list.size() + 1, .server = 1, .operations = step});
  return format::EncodeRecord(entries);
}

bool ReadJournal(std::string_view bytes) {
  format::RecordReader reader(bytes);
  Entries entries;
  reader.Get(entries);
  if (!reader.Finished()) return false;
  db::Catalog catalog;
  for (const db::JournalEntry& entry : entries.list) {
    if (!Replay(entry, catalog)) return false;
  }
  const Result<db::Catalog> restored = FromImage(ToImage(catalog));
  Require(!restored ||
              format::EncodeRecord(ToImage(*restored)) == format::EncodeRecord(ToImage(catalog)),
          "a checkpoint gives back its catalog");
  return restored.has_value();
}

}  // namespace

Target BlockTarget() {
  Target target{"block", ReadBlock};
  std::vector<format::DirectoryEntry> directory(1);
  for (const std::uint64_t rows : {1, 40, 300}) {
    for (const std::uint64_t period : {1, 5, 1'000'003})
      target.seeds.push_back(BlockOf(rows, period, directory[0].zone_map));
  }
  directory[0].place = {0, target.seeds.back().size()};
  target.seeds.push_back(format::EncodeDirectory(directory));
  return target;
}

Target JournalTarget() {
  std::string row;
  format::AppendRow(row, kNumbersAndText,
                    std::array{Value::Integer(7), Value::Null(), Value::Bytes("text")}, false);
  db::WriteRows write{.table = 1, .added_rows = 1, .indexes = {{}}};
  AppendSized(write.indexes[0].rows, row);
  db::WriteRows load{.table = 1, .added_rows = 1, .indexes = {{}}};
  db::Run& run = load.indexes[0].runs.emplace_back();
  run.id = 9;
  run.entries = 1;

  return {"journal",
          ReadJournal,
          {JournalOf({{write},
                      {db::SealMemTable{1, 0}},
                      {db::ReplaceSqlTables{.added = {{2, "d/u", {{"", 1}}}}}}}),
           JournalOf({{db::PrepareWrites{5, {write}}}, {db::FinishPrepared{5, true}}}),
           JournalOf({{db::ReserveRun{9}}, {load}, {db::TruncateTable{1}}, {db::ForgetRun{9}}}),
           JournalOf({{db::TakeDdlLock{"d/t"}, db::SetAutoIncrement{1, 5}, db::ReserveRowIds{9}},
                      {db::ReleaseDdlLock{"d/t"}},
                      {db::DropTable{1}}})}};
}

}  // namespace coldbase::fuzz

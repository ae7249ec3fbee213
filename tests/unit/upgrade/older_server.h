// Writes to a store as a server of format 1 did. Whole stores that such servers really wrote are in
// tests/fixtures, and tests/sql opens them.
#pragma once

#include <xxhash.h>

#include <array>

#include "base/random.h"
#include "db/journal/root.h"
#include "db/memory_store.h"
#include "format/row.h"
#include "support/result_matchers.h"
#include "upgrade/format1/journal.h"
#include "upgrade/format1/reader.h"

namespace coldbase::upgrade {

class Format1Writer {
 public:
  template <format::Record T>
  static std::string Seal(format::Kind kind, std::string_view address, const T& record) {
    Format1Writer writer;
    writer.Put(record);
    std::string sealed = {static_cast<char>(kind), 1};
    format::AppendCompressed(sealed, writer.out_.bytes());
    const std::uint64_t seed = XXH3_64bits(address.data(), address.size());
    AppendFixed(sealed, XXH3_64bits_withSeed(sealed.data(), sealed.size(), seed), 8);
    return sealed;
  }

 private:
  // Numbers, strings and schemas are the same in both formats.
  template <typename T>
  void Put(const T& value) {
    if constexpr (format::Record<T>) {
      Put(std::tuple_size_v<decltype(T::Fields(value))>);
      std::apply([this](const auto&... member) { (Put(member), ...); }, T::Fields(value));
    } else {
      out_.Put(value);
    }
  }
  template <typename T>
  void Put(const std::vector<T>& items) {
    Put(items.size());
    for (const T& item : items) Put(item);
  }
  template <typename T>
  void Put(const std::optional<T>& item) {
    Put(item.has_value());
    if (item) Put(*item);
  }
  template <typename... T>
  void Put(const std::variant<T...>& choice) {
    Put(choice.index());
    std::visit([this](const auto& item) { Put(item); }, choice);
  }

  format::RecordWriter out_;
};

// Keeps one table, and adds a row to it with each entry.
class OlderServer {
 public:
  static constexpr std::uint64_t kId = 0xA1;
  static constexpr std::uint64_t kStoreId = 0x51;
  static constexpr std::uint64_t kTable = 7;
  static constexpr std::uint64_t kRingSlots = 8;

  explicit OlderServer(db::MemoryStore& store) : store_(store) {
    WriteRoot("");
    Append({format1::CreateTable{kTable, "d/t", {{{schema_, 1, {0}}}}},
            format1::DescribeTable{"d/t", format1::Description{"v1", "frm", "", {""}}}});
  }

  std::uint64_t rows() const { return rows_; }

  // Returns false if another entry has taken the slot.
  bool Insert(std::uint64_t server = kId, std::uint32_t sql_server = 1) {
    std::string row;
    format::AppendRow(row, schema_, std::array{format::Value::Integer(rows_)}, false);
    format1::WriteRows write{kTable, 1, 0, {{}}};
    AppendSized(write.indexes[0].rows, row);
    if (!Append({write}, server, sql_server)) return false;
    ++rows_;
    return true;
  }

  // Leaves an instant ALTER that lacks only its last entry, with the new definition "v2".
  void AlterWithoutEnding() {
    const format1::TableDefinition altered{{{format::Schema{{{}, {}}, {{0}}}, 1, {0}}}};
    Append({format1::TakeDdlLock{"d/t"}, format1::ProposeDefinition{kTable, altered, "v2"}});
  }

  // Returns false if the root has changed.
  bool Checkpoint() {
    const format1::CheckpointPart part{RandomId(), root_.generation};
    const db::BlockAddress address{part.id, db::BlockSpace::kCheckpoint, part.generation};
    const std::string sealed = Format1Writer::Seal(format::Kind::kCheckpointBlock, address.Key(),
                                                   format1::PartContents{uncovered_});
    std::vector<store::Block> chunks;
    db::AppendChunks(chunks, address, sealed);
    Must(store_.PutBlocks(chunks, Forever()));
    const std::string expected = Tag("root", root_.generation++);
    root_.parts.push_back({part.id, part.generation, sealed.size()});
    root_.covered = last_;
    uncovered_.clear();
    return WriteRoot(expected);
  }

 private:
  static Deadline Forever() { return Deadline::After(std::chrono::hours(1)); }
  static std::string Tag(const std::string& slot, std::uint64_t number) {
    return db::SlotTag{kStoreId, number}.Encode(slot);
  }

  bool WriteRoot(const std::string& expected) {
    const store::Slot slot{Tag("root", root_.generation),
                           Format1Writer::Seal(format::Kind::kRoot, "root", root_)};
    return Must(store_.SwapSlot("root", expected, slot, Forever()));
  }

  bool Append(std::vector<format1::Operation> operations, std::uint64_t server = kId,
              std::uint32_t sql_server = 1) {
    const std::uint64_t number = last_ + 1;
    if (number > root_.covered + kRingSlots && !Checkpoint()) return false;
    const format1::JournalEntry entry{number,    RandomId(), server, 1, 1, std::move(operations),
                                      sql_server};
    const std::string name = db::SlotName(number % kRingSlots);
    const std::string tag = Tag(name, number);
    const store::Slot slot{tag, Format1Writer::Seal(format::Kind::kJournalEntry, tag, entry)};
    const std::string expected = number > kRingSlots ? Tag(name, number - kRingSlots) : "";
    if (!Must(store_.SwapSlot(name, expected, slot, Forever()))) return false;
    last_ = number;
    uncovered_.push_back(entry);
    return true;
  }

  db::MemoryStore& store_;
  const format::Schema schema_{{{}}, {{0}}};
  format1::Root root_{kStoreId, 0, kId, kRingSlots};
  std::vector<format1::JournalEntry> uncovered_;
  std::uint64_t last_ = 0;
  std::uint64_t rows_ = 0;
};

}  // namespace coldbase::upgrade

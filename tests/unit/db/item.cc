#include "db/item.h"

#include "format/row.h"
#include "support/result_matchers.h"

namespace coldbase::db {
namespace {

using format::Value;

Value ToValue(const std::optional<std::uint64_t>& number) {
  return number ? Value::Integer(*number) : Value::Null();
}

std::optional<std::uint64_t> FromValue(const Value& value) {
  return value.null ? std::nullopt : std::optional(value.integer);
}

std::string Encode(std::uint32_t index, format::Row entry) {
  std::string bytes;
  format::AppendRow(bytes, ItemTable().indexes[index].schema, entry, false);
  return bytes;
}

}  // namespace

std::vector<Value> Item::Entry(std::uint32_t index) const {
  if (index != kPrimary) return {ToValue(index == kByGroup ? group : code), Value::Integer(id)};
  return {Value::Integer(id), ToValue(group), ToValue(code), Value::Bytes(text)};
}

std::string Item::Key(std::uint32_t index, std::size_t parts) const {
  const format::Schema& schema = ItemTable().indexes[index].schema;
  std::string key;
  format::AppendKey(key, schema, Entry(index), std::min(parts, schema.key.size()));
  return key;
}

std::ostream& operator<<(std::ostream& out, const Item& item) {
  return out << item.id << '/' << testing::PrintToString(item.group) << '/'
             << testing::PrintToString(item.code) << '/' << item.text.substr(0, 20);
}

const TableDefinition& ItemTable() {
  static const TableDefinition kTable = [] {
    const format::Column number;
    const format::Column nullable{.nullable = true};
    const format::Column bytes{.kind = format::ColumnKind::kBytes};
    TableDefinition table;
    table.indexes = {{{{number, nullable, nullable, bytes}, {{0}}}, 1, {0}},
                     {{{nullable, number}, {{0, true}, {1}}}, 0, {1}},
                     {{{nullable, number}, {{0}, {1}}}, 1, {1}}};
    return table;
  }();
  return kTable;
}

Items Numbered(std::uint64_t first, std::uint64_t end) {
  Items items;
  for (std::uint64_t id = first; id < end; ++id) items.push_back({id, id % 5, id, "numbered"});
  return items;
}

Contents ContentsOf(const Items& items, std::uint32_t index) {
  Contents contents;
  for (const Item& item : items) contents[item.Key(index)] = Encode(index, item.Entry(index));
  return contents;
}

std::string EntryAt(IndexCursor& cursor, std::uint32_t index) {
  std::vector<Value> entry;
  Must(cursor.ReadAll(entry));
  return Encode(index, entry);
}

Result<Item> ItemAt(IndexCursor& cursor) {
  std::vector<Value> row;
  CB_TRY(cursor.ReadAll(row));
  return Item{row[0].integer, FromValue(row[1]), FromValue(row[2]), std::string(row[3].bytes)};
}

Result<Items> ReadItems(IndexCursor& cursor) {
  Items items;
  CB_TRY(cursor.Seek(""));
  while (cursor.Valid()) {
    CB_ASSIGN(items.emplace_back(), ItemAt(cursor));
    CB_TRY(cursor.Next());
  }
  return items;
}

Result<Contents> ReadContents(IndexCursor& cursor, std::uint32_t index) {
  Contents contents;
  CB_TRY(cursor.Seek(""));
  while (cursor.Valid()) {
    if (!contents.empty() && contents.rbegin()->first >= cursor.key()) {
      return Fail(ErrorCode::kInternal, "an index is out of order");
    }
    const std::string key(cursor.key());
    contents[key] = EntryAt(cursor, index);
    CB_TRY(cursor.Next());
  }
  return contents;
}

}  // namespace coldbase::db

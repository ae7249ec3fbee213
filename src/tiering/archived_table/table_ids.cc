#include "tiering/archived_table/table_ids.h"

#include <mysqld_error.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

constexpr char kAnyWideCharacter = '\x80';

// In a file name, a character other than a letter, a digit or `_` becomes `@` and four hexadecimal
// digits. Many alphabets have a short form instead: `@` and two characters, looked up in a table
// that MySQL does not expose. Returns the code point of the long form at the start of `text`.
std::optional<unsigned> LongEscape(std::string_view text) {
  if (text.size() < 5 || text.front() != '@') return std::nullopt;
  unsigned code = 0;
  const char* const end = text.data() + 5;
  if (std::from_chars(text.data() + 1, end, code, 16).ptr != end) return std::nullopt;
  return code;
}

// Undoes the escapes of ASCII characters. With `mask`, each other one becomes kAnyWideCharacter.
std::string DecodeFileName(std::string_view file, bool mask) {
  std::string name;
  while (!file.empty()) {
    const std::optional<unsigned> code = LongEscape(file);
    const std::string_view unit = file.substr(0, code ? 5 : file.front() == '@' ? 3 : 1);
    if (code && *code < 0x80) {
      name += static_cast<char>(*code);
    } else if (mask && unit.front() == '@') {
      name += kAnyWideCharacter;
    } else {
      name += unit;
    }
    file.remove_prefix(unit.size());
  }
  return name;
}

std::string MaskWideCharacters(std::string_view name) {
  std::string masked;
  for (const char byte : name) {
    if ((byte & 0xC0) != 0x80) masked += (byte & 0x80) == 0 ? byte : kAnyWideCharacter;
  }
  return masked;
}

}  // namespace

std::string FormatIds(const TableIds& ids) {
  return Join(ids, ",", [](std::int64_t id) { return std::to_string(id); });
}

TableIds ParseIds(const std::string& text) {
  TableIds ids;
  for (const std::string& word : Split(text, ',')) {
    if (const auto id = ParseInteger(word)) ids.insert(*id);
  }
  return ids;
}

bool Overlap(const TableIds& some, const TableIds& others) {
  return std::ranges::any_of(some, [&](std::int64_t id) { return others.contains(id); });
}

Result<InnoDbCatalog> InnoDbCatalog::Read(sql::Connection& server) {
  InnoDbCatalog catalog;
  const auto records = server.Query(std::string("SELECT table_id, name FROM information_schema.") +
                                    (server.is_mariadb() ? "innodb_sys_tables" : "innodb_tables"));
  if (!records && server.error_number() == ER_SPECIFIC_ACCESS_DENIED_ERROR) return catalog;
  if (!records) return Fail(records.error());
  for (const sql::Record& record : *records) {
    // The name looks like "db/t#P#p1".
    const std::string path = record.Text(1).substr(0, record.Text(1).find('#'));
    const std::size_t slash = path.find('/');
    if (slash == std::string::npos) continue;
    const auto decode = [&](bool mask) {
      return sql::TableName{DecodeFileName(path.substr(0, slash), mask),
                            DecodeFileName(path.substr(slash + 1), mask)};
    };
    catalog.items_.push_back({record.Number(0), decode(false), decode(true)});
  }
  return catalog;
}

// The short escapes cannot be decoded, so names that differ only outside ASCII are taken for one
// table. That can hide a rename between such names, but never suggests a rename that did not
// happen.
TableIds InnoDbCatalog::IdsOf(const sql::TableName& table) const {
  const sql::TableName masked{MaskWideCharacters(table.database), MaskWideCharacters(table.table)};
  TableIds ids;
  for (const Item& item : items_) {
    if (item.masked == masked) ids.insert(item.id);
  }
  return ids;
}

std::vector<sql::TableName> InnoDbCatalog::Holding(const TableIds& ids) const {
  std::vector<sql::TableName> tables;
  for (const Item& item : items_) {
    if (ids.contains(item.id)) tables.push_back(item.shown);
  }
  return tables;
}

}  // namespace coldbase::tiering

#include "tiering/archived_table/cold_schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "base/text.h"
#include "tiering/archived_table/names.h"
#include "tiering/servers/hash_name.h"

namespace coldbase::tiering {
namespace {

using sql::Column;
using sql::Generated;
using sql::KeyPart;
using sql::QuoteName;
using Parts = std::vector<KeyPart>;

constexpr std::string_view kIdComment = "coldbase archive ";

// The hot server may be a MySQL, whose collations MariaDB lacks. This returns the nearest match.
std::string ColdCollation(const Column& column) {
  const std::string& name = column.collation;
  if (name.starts_with("utf8_")) return "utf8mb3" + name.substr(4);
  if (!column.foreign_collation) return name;
  if (name.ends_with("_bin")) return "utf8mb4_nopad_bin";
  // MySQL's collations are NO PAD. That makes no difference to a CHAR, which has no trailing
  // spaces.
  return fmt::format("utf8mb4_uca1400_{}{}", column.base_type == "char" ? "" : "nopad_",
                     name.substr(name.find("_0900_") + 6, 5));
}

std::string ColdType(const Column& column) {
  if (column.base_type == "json") return "longtext";
  if (column.base_type == "vector") return "mediumblob";
  if (column.base_type == "geomcollection") return "geometrycollection";
  if (column.kind == sql::Kind::kChoice) return column.type;
  return std::string(Trim(std::string_view(column.type).substr(0, column.type.find("/*"))));
}

// The display width of an integer is ignored, because it changes no value and MySQL omits it.
std::string ComparableType(const Column& column) {
  if (column.kind != sql::Kind::kInteger) return ColdType(column) + ' ' + ColdCollation(column);
  return column.base_type + (Contains(column.type, "unsigned") ? " unsigned" : "");
}

std::string Definition(const Column& column, bool generated) {
  std::string text = QuoteName(column.name) + ' ' + ColdType(column);
  if (!column.collation.empty()) text += " COLLATE " + ColdCollation(column);
  if (!generated) return text + (column.nullable ? " NULL" : " NOT NULL");
  return fmt::format("{} AS ({}) {}", text, column.expression,
                     column.generated == Generated::kVirtual ? "VIRTUAL" : "STORED");
}

// Whether the column is generated in the cold table too. A STORED column becomes a plain column
// whose values are copied, because computing them again could give other values. So does a VIRTUAL
// column of MySQL, whose expression may mean something else in MariaDB.
bool StaysVirtual(const sql::Table& hot, const Column& column) {
  return hot.on_mariadb && column.generated == Generated::kVirtual && !MayBeGarbled(column);
}

Result<KeyPart> ParsePart(const sql::Table& hot, std::string_view text) {
  KeyPart part;
  if (hot.Find(text) == nullptr) {
    const std::string lower = Lower(text);
    part.descending = lower.ends_with(" desc");
    if (part.descending || lower.ends_with(" asc")) text = Trim(text.substr(0, text.rfind(' ')));
  }
  if (const std::size_t open = text.rfind('(');
      hot.Find(text) == nullptr && text.ends_with(')') && open != std::string_view::npos) {
    part.prefix = ParseInteger(text.substr(open + 1, text.size() - open - 2)).value_or(0);
    if (part.prefix > 0) text = Trim(text.substr(0, open));
  }
  CB_ASSIGN(const auto names, sql::SplitNames(text, '\0'));
  CB_ASSIGN(const Column* column, hot.Require(hot.Find(text) != nullptr ? text : names.front()));
  part.column = column->name;
  return part;
}

Result<Parts> ParseParts(const sql::Table& hot, const std::vector<std::string>& texts) {
  Parts parts;
  for (const std::string& text : texts) {
    CB_ASSIGN(parts.emplace_back(), ParsePart(hot, text));
  }
  return parts;
}

// Appends the columns of the hot table's key, which makes `parts` unique. They take the direction
// of the last part, so that one index scan gives "newest first, then by id".
Parts WithKeyAppended(Parts parts, const sql::Index* key) {
  if (key == nullptr) return parts;
  if (parts.empty()) return key->parts;
  const bool descending = parts.back().descending;
  for (const KeyPart& part : key->parts) {
    const auto there = std::ranges::find(parts, part.column, &KeyPart::column);
    if (there == parts.end()) {
      parts.push_back({part.column, part.prefix, descending});
    } else {
      there->prefix = part.prefix;
    }
  }
  return parts;
}

bool IsPrefixOf(const Parts& parts, const Parts& longer) {
  return parts.size() <= longer.size() && std::equal(parts.begin(), parts.end(), longer.begin());
}

}  // namespace

bool MayBeGarbled(const Column& column) { return Contains(column.expression, "?"); }

std::string TypeFingerprint(const Column& column) {
  return fmt::format("{:016x}", HashName(ComparableType(column)));
}

Result<ColdKeys> DesignKeys(const sql::Table& hot, const ColdDesign& design) {
  const auto any_column = [&](const Parts& parts, auto test) {
    return std::ranges::any_of(parts,
                               [&](const KeyPart& part) { return test(*hot.Find(part.column)); });
  };
  const sql::Index* key = hot.key();
  CB_ASSIGN(const Parts asked, ParseParts(hot, design.key));
  const Parts wanted = WithKeyAppended(asked, key);
  ColdKeys keys;
  const auto add = [&](const Parts& parts, const std::string& name, bool unique = false) {
    const auto covers = [&](const sql::Index& index) { return IsPrefixOf(parts, index.parts); };
    if (parts.empty() || IsPrefixOf(parts, keys.primary) ||
        std::ranges::any_of(keys.indexes, covers))
      return;
    keys.indexes.push_back({name, unique, parts});
  };

  // If the cold table must use another collation, two distinct hot keys could compare equal there.
  // So in that case, as for a table without a key, the cold table gets no unique index.
  if (key == nullptr || any_column(key->parts, std::mem_fn(&Column::foreign_collation))) {
    add({{std::string(kBatch)}}, std::string(kBatch));
    add(wanted, "coldbase_order");
    if (key != nullptr) add(key->parts, "coldbase_key");
  } else if (any_column(wanted, [&](const Column& one) {
               return one.nullable || StaysVirtual(hot, one);
             })) {
    keys.primary = key->parts;
    add(wanted, "coldbase_order");
    keys.note =
        "cold_key has a column that can be NULL or is virtual, so it is an index and not "
        "the primary key";
  } else {
    keys.primary = wanted;
    if (wanted != key->parts) keys.indexes.push_back({"coldbase_key", true, key->parts});
  }

  if (!design.indexes) {
    for (const sql::Index& index : hot.indexes) {
      if (&index != key) add(index.parts, index.name);
    }
    return keys;
  }
  for (const std::vector<std::string>& texts : *design.indexes) {
    CB_ASSIGN(const Parts parts, ParseParts(hot, texts));
    add(parts, "");
  }
  return keys;
}

std::string CreateColdTable(const sql::TableName& name, const sql::Table& hot, const ColdKeys& keys,
                            const std::string& options, std::int64_t archive_id) {
  std::vector<std::string> lines;
  for (const Column& column : hot.columns) {
    lines.push_back(Definition(column, StaysVirtual(hot, column)));
  }
  lines.push_back(fmt::format("{} BIGINT NOT NULL DEFAULT 0 INVISIBLE COMMENT '{}{}'", kBatch,
                              kIdComment, archive_id));
  if (!keys.primary.empty()) lines.push_back("PRIMARY KEY " + sql::FormatKeyParts(keys.primary));
  for (const sql::Index& index : keys.indexes) {
    lines.push_back(fmt::format("{}KEY {} {}", index.unique ? "UNIQUE " : "",
                                index.name.empty() ? "" : QuoteName(index.name),
                                sql::FormatKeyParts(index.parts)));
  }
  return fmt::format("CREATE TABLE {} (\n  {}\n) {}\n ENGINE=HBASE SNAPSHOTS=NO", name.Quoted(),
                     Join(lines, ",\n  "), options);
}

std::optional<std::int64_t> ArchiveIdOf(const sql::Table& cold) {
  const Column* batch = cold.Find(kBatch);
  if (batch == nullptr || !batch->comment.starts_with(kIdComment)) return std::nullopt;
  return ParseInteger(batch->comment.substr(kIdComment.size()));
}

Status CheckColdOptions(const std::string& options) {
  std::string words = " " + Lower(options);
  std::ranges::replace_if(
      words, [](char letter) { return Contains(",`\t\r\n", {&letter, 1}); }, ' ');
  for (const char* name : {" ttl", " mapping"}) {
    for (std::size_t at = words.find(name); at != std::string::npos;
         at = words.find(name, at + 1)) {
      if (!Trim(std::string_view(words).substr(at + std::strlen(name))).starts_with('=')) continue;
      return Fail(ErrorCode::kUnsupported,
                  "a cold table cannot have TTL or MAPPING, as the ledger must know all its rows; "
                  "use keep_cold to expire them");
    }
  }
  return {};
}

bool HasBatchIndex(const sql::Table& cold) {
  return std::ranges::find(cold.indexes, kBatch, &sql::Index::name) != cold.indexes.end();
}

Result<sql::Columns> MissingColumns(const sql::Table& hot, const sql::Table& cold) {
  sql::Columns missing;
  for (const Column& column : hot.columns) {
    const Column* counterpart = cold.Find(column.name);
    if (counterpart == nullptr && MayBeGarbled(column)) {
      return Fail(
          ErrorCode::kRefused,
          fmt::format(
              "the expression of column {} cannot be read exactly; add the column to {} yourself",
              QuoteName(column.name), cold.name.Shown()));
    }
    if (counterpart == nullptr) {
      missing.push_back(column);
    } else if (ComparableType(column) != ComparableType(*counterpart) ||
               (column.nullable && !counterpart->nullable) ||
               (column.generated == Generated::kNo && counterpart->generated != Generated::kNo)) {
      return Fail(ErrorCode::kRefused,
                  fmt::format("column {} differs between {} and {}; if the cold rows fit, run: {}",
                              QuoteName(column.name), hot.name.Shown(), cold.name.Shown(),
                              ModifyColumn(hot, cold, column)));
    }
  }
  return missing;
}

Status CheckKeysFit(const sql::Table& hot, const sql::Table& cold, const ColdKeys& wanted) {
  std::vector<std::string> changes;
  for (const sql::Index& index : cold.indexes) {
    const auto within = [&](const KeyPart& part) {
      return std::ranges::any_of(index.parts, [&](const KeyPart& other) {
        return SameIgnoringCase(other.column, part.column);
      });
    };
    if (!index.unique || (hot.key() != nullptr && std::ranges::all_of(hot.key()->parts, within)))
      continue;
    changes.push_back("DROP INDEX " + QuoteName(index.name));
    if (index.name != "PRIMARY") continue;
    changes.push_back(wanted.primary.empty()
                          ? fmt::format("ADD INDEX ({})", kBatch)
                          : "ADD PRIMARY KEY " + sql::FormatKeyParts(wanted.primary));
  }
  if (changes.empty()) return {};
  return Fail(ErrorCode::kRefused,
              fmt::format("the table's key has changed, so its rows may get duplicate keys in {}; "
                          "run: ALTER TABLE {} {}",
                          cold.name.Shown(), cold.name.Quoted(), Join(changes, ", ")));
}

std::string AddColumn(const sql::Table& hot, const sql::Table& cold, const Column& column) {
  const bool generated = column.generated != Generated::kNo;
  std::string definition = Definition(column, generated);
  if (!generated && !column.default_sql.empty()) definition += " DEFAULT " + column.default_sql;
  if (column.base_type == "json" && !generated && !column.nullable && column.default_sql.empty()) {
    definition += " DEFAULT 'null'";
  }
  std::string place = "FIRST";
  for (const Column& other : hot.columns) {
    if (other.name == column.name) break;
    if (cold.Find(other.name) != nullptr) place = "AFTER " + QuoteName(other.name);
  }
  return fmt::format("ALTER TABLE {} ADD COLUMN {} {}", cold.name.Quoted(), definition, place);
}

std::string ModifyColumn(const sql::Table& hot, const sql::Table& cold, const Column& column) {
  return fmt::format("ALTER TABLE {} MODIFY {}", cold.name.Quoted(),
                     Definition(column, StaysVirtual(hot, column)));
}

sql::Columns StoredColumns(const sql::Table& source, const sql::Table& target) {
  sql::Columns columns = source.columns;
  std::erase_if(columns, [&](const Column& column) {
    const Column* counterpart = target.Find(column.name);
    return column.name == kBatch ||
           (counterpart != nullptr && counterpart->generated == Generated::kVirtual);
  });
  return columns;
}

sql::Columns ShownColumns(const sql::Table& hot, const sql::Table& cold) {
  sql::Columns columns = hot.columns;
  std::erase_if(columns, [&](const Column& column) {
    return column.invisible || cold.Find(column.name) == nullptr;
  });
  return columns;
}

}  // namespace coldbase::tiering

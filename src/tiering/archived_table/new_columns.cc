#include "tiering/archived_table/new_columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/bytes.h"
#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/row_sample.h"

namespace coldbase::tiering {
namespace {

using sql::Kind;
using sql::QuoteName;

// Returns the value that the user gave for the column's cold rows. The last value wins, so
// --cold-value overrides the policy.
Result<std::optional<std::string>> UserValueFor(ArchivedTable& archived,
                                                const sql::Column& column) {
  std::optional<std::string> answer;
  for (const auto& [table, value] : archived.servers().options().cold_values) {
    if (!SameIgnoringCase(value.column, column.name)) continue;
    CB_ASSIGN(const sql::TableName resolved, archived.servers().Resolve(table));
    if (resolved == archived.names().hot) answer = value.text;
  }
  return answer;
}

// The server keeps the default of a TEXT or BLOB column as SQL, which it prints and parses again.
// That garbles all but ASCII in a quoted string, so the value is given in hexadecimal.
std::string ExactDefault(const sql::Column& column, sql::Value value) {
  if (value && column.kind == Kind::kBytes) return fmt::format("X'{}'", Hex(*value));
  if (value && column.kind == Kind::kText && !column.base_type.ends_with("char"))
    return fmt::format("(CONVERT(X'{}' USING {}))", Hex(*value), column.character_set);
  return '(' + sql::Literal(column, value) + ')';
}

// Turns the user's text into an SQL constant. If the value does not fit the column, ADD COLUMN
// fails.
Result<std::string> LiteralFor(ArchivedTable& archived, const sql::Column& column,
                               const std::string& text) {
  if (text == "NULL") return text;
  if (column.kind == Kind::kBytes && text.starts_with("0x") &&
      text.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string::npos) {
    return fmt::format("X'{}'", text.substr(2));
  }
  if (column.kind == Kind::kTimestamp && !text.starts_with("0000-00-00")) {
    // The user means the hot server's time zone, and the cold session is in UTC.
    CB_ASSIGN(
        const std::string instant,
        archived.servers().reader().Text("SELECT UNIX_TIMESTAMP(" + sql::QuoteText(text) + ')'));
    if (!instant.empty()) return ExactDefault(column, instant);
  } else if (column.kind == Kind::kText || column.kind == Kind::kBytes) {
    sql::Column in_utf8 = column;
    in_utf8.character_set = "utf8mb4";
    return ExactDefault(in_utf8, text);
  } else if (column.kind > Kind::kBit) {
    return sql::QuoteText(text);
  } else if (sql::IsNumber(text)) {
    return text;
  }
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("\"{}\" is no value for column {}, which is of type {}", text,
                          QuoteName(column.name), column.type));
}

std::string ColdValueAdvice(const sql::Column& column) {
  return fmt::format(
      "--cold-value {}=VALUE, or with cold_values = {{ {} = \"VALUE\" }} in the policy",
      column.name, QuoteToml(column.name));
}

// A renamed column looks like a new one. If it were added as such, the cold rows would show its
// default in place of their values. So this refuses when one column has gone and another has come.
Status CheckNotRenamed(ArchivedTable& archived, const sql::Table& source,
                       const sql::Column& gained) {
  CB_ASSIGN(const auto columns, sql::SplitNames(archived.watermark().hot_columns, ','));
  for (const std::string& gone : columns) {
    if (source.Find(gone) != nullptr || archived.cold().Find(gone) == nullptr) continue;
    const std::string otherwise =
        gained.generated == sql::Generated::kNo
            ? "give the value of the cold rows with " + ColdValueAdvice(gained)
            : "run: " + AddColumn(source, archived.cold(), gained);
    return Refuse(fmt::format(
        "the table has lost column {0} and gained {1}; if that was a rename, run: ALTER TABLE {2} "
        "RENAME COLUMN {0} TO {1}; if not, {3}",
        QuoteName(gone), QuoteName(gained.name), archived.names().cold.Quoted(), otherwise));
  }
  return {};
}

// Whether an earlier run found the column in the cold table but not in the hot table.
Result<bool> WasDropped(ArchivedTable& archived, const RowSample& sample,
                        const sql::Column& column) {
  if (!sample.empty()) return sample.SawDropped(column.name);
  // Without a sample, the sign is that rows were moved with a column that the last run did not see.
  const std::string name = Lower(QuoteName(column.name));
  const std::string& last_seen = archived.watermark().hot_columns;
  if (last_seen.empty() || Contains(Lower(last_seen), name)) return false;
  CB_ASSIGN(const std::int64_t batches,
            archived.ledger().Total("COUNT(*)", fmt::format("LOCATE({}, LOWER(digest_columns))",
                                                            sql::QuoteText(name))));
  return batches > 0;
}

// Refuses if a hot column has been replaced by another of the same name. The cold rows would show
// the old column's values under the new column.
Status CheckNoneReplaced(ArchivedTable& archived, const RowSample& sample) {
  CB_ASSIGN(const auto replaced, sample.ReplacedColumns(archived));
  for (const sql::Column& column : archived.hot().columns) {
    const auto is_this = [&](const std::string& name) {
      return SameIgnoringCase(name, column.name);
    };
    const sql::Column* counterpart = archived.cold().Find(column.name);
    if (counterpart == nullptr || counterpart->generated == sql::Generated::kVirtual ||
        std::ranges::any_of(archived.servers().options().kept_cold_columns, is_this)) {
      continue;
    }
    CB_ASSIGN(const bool dropped, WasDropped(archived, sample, column));
    if (!dropped && std::ranges::none_of(replaced, is_this)) continue;
    return Refuse(fmt::format(
        "column {0} {1}, and the cold rows have the values of the earlier {0}; if those still "
        "apply, run once with --keep-cold-column {2}; if not, rename or drop the column in {3}, "
        "and run `coldbase verify {4} --accept --execute`",
        QuoteName(column.name),
        dropped ? "was dropped and added again" : "seems to have been replaced by another",
        column.name, archived.names().cold.Shown(), archived.names().hot.Shown()));
  }
  return {};
}

// The cold table computes its virtual columns itself, so their expressions must match the hot
// table's. Servers of two versions can print one expression differently, so the check is skipped
// across two servers.
Status CheckVirtualColumns(ArchivedTable& archived) {
  if (archived.servers().two_servers()) return {};
  for (const sql::Column& column : archived.hot().columns) {
    const sql::Column* counterpart = archived.cold().Find(column.name);
    if (counterpart == nullptr || counterpart->generated != sql::Generated::kVirtual ||
        column.generated != sql::Generated::kVirtual ||
        counterpart->expression == column.expression || MayBeGarbled(column)) {
      continue;
    }
    return Refuse(fmt::format("the expression of column {} has changed; run: {}",
                              QuoteName(column.name),
                              ModifyColumn(archived.hot(), archived.cold(), column)));
  }
  return {};
}

// Before a column is made NOT NULL, the application replaces the NULLs in the hot rows. That UPDATE
// does not reach the cold rows, so this refuses while any of them is still NULL.
Status CheckNoNullsLeft(ArchivedTable& archived, const sql::Table& source) {
  const ArchiveNames& names = archived.names();
  for (const sql::Column& column : source.columns) {
    const sql::Column* counterpart = archived.cold().Find(column.name);
    if (column.nullable || counterpart == nullptr || !counterpart->nullable ||
        counterpart->generated != sql::Generated::kNo) {
      continue;
    }
    const std::string name = QuoteName(column.name);
    CB_ASSIGN(const bool has_nulls,
              archived.cold_server().HasRows(
                  fmt::format("SELECT 1 FROM {} WHERE {} IS NULL", names.cold.Quoted(), name)));
    if (!has_nulls) continue;
    return Refuse(fmt::format(
        "column {0} is NOT NULL now, and some cold rows hold NULL in it; to give them a value, "
        "run: UPDATE {1} SET {0} = VALUE WHERE {0} IS NULL; then run `coldbase verify {2} "
        "--accept --execute`",
        name, names.cold.Quoted(), names.hot.Shown()));
  }
  return {};
}

// Returns the default that gives the cold rows the same value as the hot rows that are older than
// the column. An empty string stands for the implicit default of the type.
Result<std::string> ConfirmedDefault(ArchivedTable& archived, const RowSample& sample,
                                     const sql::Column& column) {
  const std::string name = QuoteName(column.name);
  const bool expression = HasExpressionDefault(column);
  // A default that refers to other columns can be computed for each cold row. That is not so if it
  // reads a sequence, which gives no value to compare with, or has escaped bytes, which would be
  // garbled.
  const bool per_row = expression && Contains(column.default_sql, "`") &&
                       !Contains(column.default_sql, "nextval(") &&
                       !Contains(column.default_sql, "\\");
  std::vector<sql::Record> rows;
  if (!sample.Had(column.name) && archived.hot().Find(column.name) != nullptr) {
    const std::string check =
        per_row ? fmt::format("{} <=> ({})", name, column.default_sql) : HoldsDefault(column);
    CB_ASSIGN(rows, sample.Read(archived, check + ", " + sql::ExactText(column, name)));
  }
  const bool confirmed =
      !rows.empty() && std::ranges::all_of(rows, [](auto& row) { return row.Number(0) == 1; });
  const bool alike =
      !rows.empty() && std::ranges::all_of(rows, [&](auto& row) { return row[1] == rows[0][1]; });
  // information_schema rounds numbers and garbles bytes, so a constant is taken from the sampled
  // rows instead. An ENUM or SET is the exception, because DEFAULT needs its label.
  if (confirmed && (per_row || column.default_sql.empty() || column.kind == Kind::kChoice))
    return column.default_sql;
  // An expression such as CURRENT_TIMESTAMP gave every row the same value when the column was
  // added, whereas UUID() gave each row its own. It takes two rows to tell these cases apart.
  const bool evaluated_once =
      expression && !per_row && alike && rows.size() > 1 && column.kind != Kind::kChoice;
  if (confirmed || evaluated_once) return ExactDefault(column, rows[0][1]);

  const char* const reason = rows.empty() ? "no hot row is known to be older than the column"
                             : alike      ? "older hot rows hold another value than its default"
                                          : "older hot rows hold various values";
  return Refuse(
      fmt::format("the table has gained column {}, and its value in the cold rows is not known: "
                  "{}; give the value with {}",
                  name, reason, ColdValueAdvice(column)));
}

}  // namespace

Result<sql::Columns> PlanNewColumns(ArchivedTable& archived, const sql::Table& source) {
  CB_ASSIGN(sql::Columns missing, MissingColumns(source, archived.cold()));
  CB_TRY(CheckVirtualColumns(archived));
  // An unfinished move may have copied rows that the ledger does not count yet.
  CB_ASSIGN(const bool has_cold_rows,
            archived.cold_server().HasRows("SELECT 1 FROM " + archived.names().cold.Quoted()));
  CB_ASSIGN(const RowSample sample, RowSample::Load(archived));
  if (has_cold_rows) CB_TRY(CheckNoneReplaced(archived, sample));
  CB_TRY(CheckNoNullsLeft(archived, source));
  for (sql::Column& column : missing) {
    CB_ASSIGN(const auto answer, UserValueFor(archived, column));
    if (!answer) CB_TRY(CheckNotRenamed(archived, source, column));
    if (column.generated != sql::Generated::kNo || !has_cold_rows) {
      column.default_sql.clear();
    } else if (answer) {
      CB_ASSIGN(column.default_sql, LiteralFor(archived, column, *answer));
    } else {
      CB_ASSIGN(column.default_sql, ConfirmedDefault(archived, sample, column));
    }
  }
  return missing;
}

}  // namespace coldbase::tiering

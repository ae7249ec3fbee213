#include "sql_client/order.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sql_client/values.h"

namespace coldbase::sql {
namespace {

// NULL sorts first.
std::string Compare(const Column& column, Value value, bool less, bool or_equal) {
  const std::string name = Operand(column);
  if (!value && less) return or_equal ? name + " IS NULL" : "FALSE";
  if (!value) return or_equal ? "TRUE" : name + " IS NOT NULL";
  const std::string plain = fmt::format("{} {}{} {}", name, less ? '<' : '>', or_equal ? "=" : "",
                                        Literal(column, value));
  return less && column.nullable ? fmt::format("({} OR {} IS NULL)", plain, name) : plain;
}

}  // namespace

Order::Order(const Table& table, const std::vector<KeyPart>& parts) {
  for (const KeyPart& part : parts) {
    columns_.push_back(*table.Find(part.column));
    descending_.push_back(part.descending);
  }
}

Order Order::Reversed() const {
  Order reversed = *this;
  reversed.descending_.flip();
  return reversed;
}

Order Order::Leading() const {
  Order leading = *this;
  leading.columns_.resize(1);
  leading.descending_.resize(1);
  return leading;
}

Record Order::PositionOf(Row row, const Columns& row_columns) const {
  std::vector<Value> position;
  position.reserve(columns_.size());
  for (const Column& column : columns_) {
    const auto found = std::ranges::find(row_columns, column.name, &Column::name);
    position.push_back(row[found - row_columns.begin()]);
  }
  return {position};
}

std::string Order::OrderBy() const {
  std::vector<std::string> terms;
  terms.reserve(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    terms.push_back((column.compared_as_bytes ? Operand(column) : QuoteName(column.name)) +
                    (descending_[i] ? " DESC" : ""));
  }
  return "ORDER BY " + Join(terms, ", ");
}

// The optimizer does not turn a comparison of tuples into an index range, so this expands it column
// by column.
std::string Order::Beyond(const Record& position, bool inclusive) const {
  std::size_t i = columns_.size() - 1;
  std::string condition = Compare(columns_[i], position[i], descending_[i], inclusive);
  while (i-- > 0) {
    condition = fmt::format("{} OR ({} <=> {} AND ({}))",
                            Compare(columns_[i], position[i], descending_[i], false),
                            Operand(columns_[i]), Literal(columns_[i], position[i]), condition);
  }
  return '(' + condition + ')';
}

std::string Order::After(const Record& position) const { return Beyond(position, false); }

std::string Order::Through(const Record& position) const {
  return Reversed().Beyond(position, true);
}

std::string Order::Tuple(const Record& position, bool labels) const {
  std::string tuple;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    tuple += i == 0 ? "(" : ", ";
    if (labels && columns_[i].kind == Kind::kChoice) {
      const std::string text = position.Text(i);
      tuple += fmt::format("_{} x{}", columns_[i].character_set,
                           QuoteText(text.substr(text.find(':') + 1)));
    } else {
      AppendLiteral(tuple, columns_[i], position[i]);
    }
  }
  return tuple + ')';
}

// In a list of tuples MySQL compares an ENUM's label, and not its number. Labels can use an index,
// but only the number tells an invalid value from an empty one.
std::string Order::OneOf(std::span<const Record> positions) const {
  const auto number = [](const Column& column) {
    const std::string name = QuoteName(column.name);
    return column.kind == Kind::kChoice ? fmt::format("CAST({} AS UNSIGNED)", name) : name;
  };
  const auto list = [&](bool labels) {
    return Join(positions, ",", [&](const Record& one) { return Tuple(one, labels); });
  };
  std::string condition = fmt::format("({}) IN ({})", Join(columns_, ", ", number), list(false));
  bool has_choice = false;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].kind != Kind::kChoice) continue;
    has_choice = true;
    const auto unlabelled = [i](const Record& one) { return one.Text(i).ends_with(':'); };
    if (std::ranges::any_of(positions, unlabelled)) return condition;
  }
  if (has_choice) condition += fmt::format(" AND ({}) IN ({})", NameList(columns_), list(true));
  return condition;
}

std::string Order::Shown(const Record& position) const {
  return fmt::format("({}) = {}", NameList(columns_), Tuple(position, false));
}

}  // namespace coldbase::sql

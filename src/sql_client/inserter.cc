#include "sql_client/inserter.h"

#include <fmt/core.h>

#include "base/text.h"
#include "sql_client/json_literal.h"
#include "sql_client/values.h"

namespace coldbase::sql {
namespace {

constexpr std::size_t kStatementBytes = std::size_t{512} << 10;

}  // namespace

Inserter::Inserter(Connection& server, const Table& target, Columns columns,
                   const std::vector<Constant>& constants)
    : server_(server), columns_(std::move(columns)), into_json_(columns_.size()) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const Column* there = target.Find(columns_[i].name);
    if (there != nullptr && there->generated != Generated::kNo) continue;
    written_.push_back(i);
    into_json_[i] = there != nullptr && there->base_type == "json";
    names.push_back(QuoteName(columns_[i].name));
  }
  for (const Constant& constant : constants) {
    names.push_back(QuoteName(constant.column));
    constants_ += ',' + constant.value;
  }
  head_ = fmt::format("INSERT INTO {} ({}) ", target.name.Quoted(), Join(names, ", "));
}

Result<bool> Inserter::Add(Row row) {
  // Send a large row in its own statement, so that it can use all of max_allowed_packet.
  std::size_t bytes = 0;
  for (const Value& value : row) bytes += value ? value->size() : 0;
  if (bytes >= kStatementBytes) CB_TRY(Flush());

  statement_ += statement_.empty() ? head_ + "VALUES " : ",";
  char separator = '(';
  for (const std::size_t i : written_) {
    statement_ += std::exchange(separator, ',');
    if (into_json_[i] && row[i]) {
      statement_ += MySqlJsonLiteral(*row[i]);
    } else {
      AppendLiteral(statement_, columns_[i], row[i]);
    }
  }
  statement_.append(constants_).append(")");
  if (statement_.size() < kStatementBytes) return false;
  CB_TRY(Flush());
  return true;
}

Status Inserter::Flush() {
  if (statement_.empty()) return {};
  const std::size_t bytes = statement_.size();
  Status sent = server_.Run(statement_);
  statement_.clear();
  if (sent || bytes < 2 * kStatementBytes) return sent;
  return WithContext(fmt::format("a row needs a max_allowed_packet above {}", bytes), sent.error());
}

std::string Inserter::InsertSelect(const std::string& source) const {
  const auto name = [&](std::size_t i) { return QuoteName(columns_[i].name); };
  return fmt::format("{}SELECT {}{} FROM {}", head_, Join(written_, ", ", name), constants_,
                     source);
}

}  // namespace coldbase::sql

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "import/job.h"
#include "sql_client/connection.h"
#include "sql_client/result_column.h"

namespace coldbase::imports {

// A read-only session that keeps the server's time zone and SQL mode, as Sqoop's does, and gets all
// text in UTF-8.
Result<std::unique_ptr<sql::Connection>> Connect(const Server& server);

// Whether the session's time zone sets its clocks back within a day of `time`, which is SQL. A
// local time can then occur twice, and an index lookup and a comparison disagree about which rows
// have it.
Result<bool> IsNearClockChange(sql::Connection& server, std::string_view time);

// Whether `column` is a table's column under its own name. Only then does that name mean the same
// in a WHERE clause as in the result.
bool IsTableColumn(const sql::ResultColumn& column);

// The rows that a job selects, and the SQL for them.
class Source {
 public:
  // The job must outlive the Source.
  static Result<Source> Describe(sql::Connection& server, const Job& job);

  const std::vector<sql::ResultColumn>& columns() const { return columns_; }
  bool is_query() const { return job_.table.empty(); }
  // The table's primary key. Empty if it has none, and for a query.
  const std::vector<std::string>& primary_key() const { return primary_key_; }

  // Whether the table's engine keeps that key unique. MERGE, for one, does not.
  bool enforces_keys() const { return enforces_keys_; }
  // The server's estimate of the rows in the whole table, or zero.
  std::uint64_t table_rows() const { return table_rows_; }

  // Sets a condition that every later Select and Aggregate applies.
  void Narrow(std::string condition) { filter_ = std::move(condition); }
  // Returns the SELECT for one slice. It selects the columns in lossless forms. If checks_text(),
  // the next value says whether the row has a character that cannot be converted to UTF-8. The
  // primary key comes last, if requested.
  std::string Select(std::string_view slice, bool with_primary_key = false) const;
  bool checks_text() const { return !text_check_.empty(); }
  // Returns a SELECT of `list` over the job's rows. `rest` is appended to its WHERE clause. Both
  // must name columns as NameInAggregate does.
  std::string Aggregate(std::string_view list, std::string_view rest = "") const;

  // These quote a column that the user named, for use in a condition and in Aggregate.
  std::string NameInCondition(const std::string& name) const;
  std::string NameInAggregate(const std::string& name) const;
  // Describes a column. For a table, it need not be a selected column. `flag` names the option in
  // an error message.
  Result<sql::ResultColumn> Find(sql::Connection& server, const std::string& name,
                                 std::string_view flag) const;
  // Returns a column's index among the selected columns.
  Result<std::size_t> IndexOf(const std::string& name, std::string_view flag) const;

 private:
  explicit Source(const Job& job) : job_(job) {}

  Status ReadColumns(sql::Connection& server);
  Status ReadTable(sql::Connection& server);
  std::string Conditions(std::string_view slice) const;
  std::string Query(std::string_view conditions) const;

  const Job& job_;
  std::vector<sql::ResultColumn> columns_;
  std::vector<std::string> primary_key_;
  bool enforces_keys_ = false;
  std::uint64_t table_rows_ = 0;
  std::string invisible_columns_;  // A comma and a name for each.
  std::string filter_;
  std::string select_list_;
  std::string text_check_;
  bool rewrites_ = false;  // The select list converts some column.
};

}  // namespace coldbase::imports

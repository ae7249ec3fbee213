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

// Whether the session's clocks change within a day of a time, given as SQL. Times there may come
// twice, and an index then disagrees with a comparison about which rows have them.
Result<bool> IsNearClockChange(sql::Connection& server, std::string_view time);

// Whether it is a table's column under its own name, so that a WHERE and the result mean the same
// by it.
bool IsTableColumn(const sql::ResultColumn& column);

// The rows that a job selects, and the SQL for them.
class Source {
 public:
  // The job must outlive it.
  static Result<Source> Describe(sql::Connection& server, const Job& job);

  const std::vector<sql::ResultColumn>& columns() const { return columns_; }
  bool is_query() const { return job_.table.empty(); }
  // Of a table. Empty if it has none, and for a query.
  const std::vector<std::string>& primary_key() const { return primary_key_; }

  // Whether the table's engine keeps that key unique. MERGE, for one, does not.
  bool enforces_keys() const { return enforces_keys_; }
  // The server's guess for the whole table, or zero.
  std::uint64_t table_rows() const { return table_rows_; }

  // Limits every Select from now on.
  void Narrow(std::string condition) { filter_ = std::move(condition); }
  // The columns, in forms that lose nothing. Then, if checks_text(), whether the row has a
  // character that UTF-8 lacks. Then the primary key, if it is asked for.
  std::string Select(std::string_view slice, bool with_primary_key = false) const;
  bool checks_text() const { return !text_check_.empty(); }
  // `list` over the job's rows, for which columns go by their Inner names. `rest` follows the
  // WHERE.
  std::string Aggregate(std::string_view list, std::string_view rest = "") const;

  // A column that the user names, as a condition and as Aggregate know it.
  std::string Outer(const std::string& name) const;
  std::string Inner(const std::string& name) const;
  // It need not be among those selected from a table. `flag` is for the error.
  Result<sql::ResultColumn> Find(sql::Connection& server, const std::string& name,
                                 std::string_view flag) const;
  // Among those selected.
  Result<std::size_t> Place(const std::string& name, std::string_view flag) const;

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
  std::string invisible_columns_;  // As more of a select list.
  std::string filter_;
  std::string select_list_;
  std::string text_check_;
  bool rewrites_ = false;  // The select list is more than the columns.
};

}  // namespace coldbase::imports

// What `coldbase import` is asked to do, in Sqoop's terms. See docs/import.md.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cells/options.h"
#include "hbase/data.h"
#include "sql_client/login.h"

namespace coldbase::imports {

inline constexpr std::string_view kConditionsMark = "$CONDITIONS";

enum class ZeroDates : std::uint8_t { kNull, kRound, kRefuse };

struct TextStyle {
  bool tiny_is_boolean = true;
  bool plain_decimals = true;
  ZeroDates zero_dates = ZeroDates::kNull;
};

struct Server {
  sql::Login login;
  std::string session_variables;  // As SQL, for SET.
};

struct Increment {
  enum class Mode : std::uint8_t { kAppend, kLastModified };

  Mode mode = Mode::kAppend;
  std::string column;
  std::optional<std::string> last_value;
  std::uint64_t overlap = 0;  // In the column's units, or seconds.
};

struct Job {
  Server server;
  // Exactly one of `table` and `query` is set.
  std::string table;
  std::string query;
  std::vector<std::string> columns;
  std::string where;
  std::optional<Increment> increment;
  std::string split_by;
  std::string boundary_query;
  std::size_t readers = 4;

  std::string hbase_uri;
  std::chrono::seconds timeout{120};
  hbase::TableName hbase_table;
  std::string family;
  bool create = false;
  cells::Options table_options;

  std::vector<std::string> row_key;
  bool add_row_key = false;
  bool delete_nulls = false;
  bool allow_duplicate_keys = false;
  bool allow_plaintext = false;
  bool validate = false;
  TextStyle style;
  std::size_t largest_cell = std::size_t{10} << 20;
};

// Callbacks for a running job. They are called on the thread that started the job.
struct Listener {
  std::function<void(const std::string&)> note;
  std::function<void(std::uint64_t rows, std::uint64_t expected_rows)> progress;
};

}  // namespace coldbase::imports

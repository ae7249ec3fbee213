// `coldbase page`, which reads hot and cold rows together with keyset pagination.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sql_client/schema.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

struct PageRequest {
  sql::TableName table;
  std::vector<std::pair<std::string, std::string>> key;  // Columns, and their values.
  std::string time_column;                               // If empty, it is inferred from the table.
  std::size_t limit = 20;
  std::optional<Time> from;  // Civil time, inclusive.
  std::optional<Time> to;    // Civil time, exclusive.
  std::string cursor;
};

struct Page {
  sql::Columns columns;
  // Newest first. Text is UTF-8, bytes are hexadecimal after "0x", and times are the server's.
  std::vector<sql::Record> rows;
  std::optional<std::string> next;  // The cursor for older rows.
  std::optional<std::string> previous;
};

// Returns one page of the hot and cold rows, as of one moment. Tells the observer if a missing
// index makes the query slow.
Result<Page> ReadPage(Servers& servers, const PageRequest& request);

}  // namespace coldbase::tiering

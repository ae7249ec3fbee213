#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sql_client/schema.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

struct PageRequest {
  sql::TableName table;
  std::vector<std::pair<std::string, std::string>> key;  // Columns, and their values.
  std::string time_column;                               // Empty: found from the table.
  std::size_t limit = 20;
  std::optional<Time> from;  // Civil, and included.
  std::optional<Time> to;    // Civil, and left out.
  std::string cursor;
};

struct Page {
  sql::Columns columns;
  // Newest first. Text is UTF-8, bytes are hexadecimal after "0x", and times are the server's.
  std::vector<sql::Record> rows;
  std::optional<std::string> next;  // Older rows.
  std::optional<std::string> previous;
};

// One page of the hot and cold rows, as of one moment. Notes an index that is missing.
Result<Page> ReadPage(Site& site, const PageRequest& request);

}  // namespace coldbase::tiering

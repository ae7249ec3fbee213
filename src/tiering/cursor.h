#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sql_client/connection.h"

namespace coldbase::tiering {

// A place between two rows, by value, so that it holds wherever the rows are moved.
struct Cursor {
  bool newer = false;  // Whether the page lies before the position, or after.
  sql::Record position;

  // `query` is any text that tells this walk from others. A cursor opens only with the same.
  std::string Encode(std::string_view query) const;
  static Result<Cursor> Decode(std::string_view text, std::string_view query, std::size_t values);
};

}  // namespace coldbase::tiering

// The cursors of `coldbase page`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sql_client/connection.h"

namespace coldbase::tiering {

// A position between two rows. It consists of column values, so it stays valid when rows move
// between the hot and cold tables.
struct Cursor {
  bool newer = false;  // True for the page before the position, false for the page after.
  sql::Record position;

  // `query` is any text that identifies the table, filter and order. Decode refuses a cursor that
  // was encoded with a different text.
  std::string Encode(std::string_view query) const;
  static Result<Cursor> Decode(std::string_view text, std::string_view query, std::size_t values);
};

}  // namespace coldbase::tiering

// Deciding which hot rows may be archived.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// A hot row that meets the condition may leave unless a restore holds it or a foreign key refers to
// it. The members are SQL conditions. They contain the user's own, so run them on
// Servers::reader(), which has the user's time zone.
struct RowFilter {
  // An empty condition takes every row.
  static Result<RowFilter> Of(ArchivedTable& archived, const std::string& condition);

  // Returns an SQL condition for the rows that may leave.
  std::string MovableRows() const;

  std::string wanted;      // Rows that meet the condition and are not held.
  std::string held;        // Rows that meet it and are held. Empty if nothing is held.
  std::string referenced;  // Rows that a foreign key refers to. Empty if no key leads here.
  // For messages: the tables that refer to the hot table, and the tables that it refers to.
  std::vector<std::string> children;
  std::vector<std::string> parents;
};

// Returns an SQL condition for the hot rows that `restore --where` holds, or an empty string.
std::string HeldRows(std::span<const LedgerEntry> holds);

// `condition` is one of a RowFilter's conditions.
Result<std::int64_t> CountHotRows(ArchivedTable& archived, const std::string& condition);

// Refuses a table with a trigger on `event`, unless --allow-triggers is given. The trigger would
// fire for every moved row.
Status CheckTriggers(Servers& servers, const sql::TableName& table, std::string_view event);

}  // namespace coldbase::tiering

// One entry as bytes, for the journal and for memory tables.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "format/schema.h"

namespace coldbase::format {

// A deletion keeps the key's columns only, and ignores the row's other values.
void AppendRow(std::string& out, const Schema& schema, Row row, bool deleted);

// Whether bytes that AppendRow made hold a deletion.
bool IsTombstone(std::string_view encoded);

// Fills `row`, one value for each column, borrowing from `encoded` and `schema`. Columns that a
// deletion lacks are blank: null if they may be, else zero or empty.
Status ReadRow(std::string_view encoded, const Schema& schema, std::span<Value> row);

}  // namespace coldbase::format

// The row-wise encoding of one entry, which the journal and memtables use.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "format/schema.h"

namespace coldbase::format {

// Appends the encoded row. If `deleted`, it appends a tombstone, which holds only the key columns.
void AppendRow(std::string& out, const Schema& schema, Row row, bool deleted);

// Whether `encoded`, which AppendRow produced, is a tombstone.
bool IsTombstone(std::string_view encoded);

// Fills `row` with one value for each column. The bytes point into `encoded` and `schema`. The
// non-key columns of a tombstone are blank: null if they are nullable, and otherwise zero or empty.
Status ReadRow(std::string_view encoded, const Schema& schema, std::span<Value> row);

}  // namespace coldbase::format

// Converts between the keys of the primary index and HBase's row keys.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cells/design.h"
#include "format/schema.h"

namespace coldbase::cells {

// Quotes bytes for a message, as HBase's shell shows them. Long ones are cut short.
std::string Quoted(std::string_view bytes);

// Appends the HBase row key of a native table's row. That is the primary index's `key`, preceded by
// one byte of salt if the table has SALT_BUCKETS.
void AppendNativeRowKey(std::string& out, const Design& design, std::string_view key);

// Joins the row's kKeyPart slots into the `row_key` of a mapped table. Refuses a part that contains
// the separator, because SplitKey could not recover that part.
Status JoinKey(const Design& design, format::Row row, std::string& row_key);
// The reverse of JoinKey. The parts borrow from `row_key`.
Status SplitKey(const Design& design, std::string_view row_key, std::span<format::Value> row);

// Removes the first escaped key part from `key`, and returns it unescaped. `key` may be the bound
// of a range, and so need not be a valid key. The result is still usable as a bound: the first part
// of every key at or above `key` is at least the result, and the first part of every lower key is
// at most the result.
std::string TakeEscapedPart(std::string_view& key);

}  // namespace coldbase::cells

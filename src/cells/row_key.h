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

// Appends a native table's row key for a key of its primary index.
void AppendSalted(std::string& out, const Design& design, std::string_view key);

// Sets `row_key` from the row's kKeyPart slots. Refuses parts that could not be told apart again.
Status JoinKey(const Design& design, format::Row row, std::string& row_key);
// The reverse of JoinKey. The parts borrow from `row_key`.
Status SplitKey(const Design& design, std::string_view row_key, std::span<format::Value> row);

// Removes the first escaped key part from `key`, and returns it unescaped. `key` may be a range
// bound that is not a valid key. Even so, every key from `key` on has at least the returned value
// in that part, and every key before it has at most that value.
std::string TakeEscapedPart(std::string_view& key);

}  // namespace coldbase::cells

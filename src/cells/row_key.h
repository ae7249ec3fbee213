// Between the keys of the primary index and HBase's row keys.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cells/design.h"
#include "format/schema.h"

namespace coldbase::cells {

// For a message: as the shell shows it, and cut short if it is long.
std::string Quoted(std::string_view bytes);

// Appends a native table's row key for a key of its primary index.
void AppendSalted(std::string& out, const Design& design, std::string_view key);

// Sets `row_key` from the row's kKeyPart slots. Refuses parts that could not be told apart again.
Status JoinKey(const Design& design, format::Row row, std::string& row_key);
// The reverse. The parts borrow from `row_key`.
Status SplitKey(const Design& design, std::string_view row_key, std::span<format::Value> row);

// What the front of any bytes stands for, if they are read as an escaped part of a key. Takes that
// part off `key`. Keys from `key` on have at least this value there, and keys before it at most.
std::string TakeEscapedPart(std::string_view& key);

}  // namespace coldbase::cells

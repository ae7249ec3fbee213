// Converts between many cells of a family and the one JSON object that a kObject column shows.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cells/design.h"

namespace coldbase::cells {

// Values by qualifier.
using Members = std::map<std::string, std::string, std::less<>>;

// Whether the cell belongs to `slot`, which must be a kObject.
bool IsMember(const Design& design, const Slot& slot, std::string_view family,
              std::string_view qualifier);
Members MembersAmong(const Design& design, const Slot& slot, std::span<const hbase::Cell> cells);

Result<Members> ReadObject(const Design& design, const Slot& slot, std::string_view json);
Result<std::string> WriteObject(const Design& design, const Slot& slot, const Members& members);

}  // namespace coldbase::cells

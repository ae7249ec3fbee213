// Assigns each SQL column to a cell, either by the column's name or by a mapping in Hive's syntax.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "cells/design.h"
#include "cells/options.h"

namespace coldbase::cells {

struct SqlColumn {
  enum class Nature : std::uint8_t { kNumber, kText, kBytes, kOther };

  std::string name;
  Nature nature = Nature::kOther;
  std::uint32_t binary_width = 0;  // The size of a number's binary form.
  bool holds_milliseconds = false;
  Options options;  // Its own FAMILY and STORAGE_TYPE.
};

// Returns a slot for each column, and sets the design's shape.
Result<std::vector<Slot>> PlaceColumns(const Options& options, std::span<const SqlColumn> columns,
                                       Design& design);

}  // namespace coldbase::cells

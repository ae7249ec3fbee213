// Which cell each SQL column is: by its name, or by a mapping in Hive's syntax.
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
  std::uint32_t binary_width = 0;  // Of a number.
  bool holds_milliseconds = false;
  Options options;  // Its own FAMILY and STORAGE_TYPE.
};

// A slot for each column. Sets the design's shape.
Result<std::vector<Slot>> PlaceColumns(const Options& options, std::span<const SqlColumn> columns,
                                       Design& design);

}  // namespace coldbase::cells

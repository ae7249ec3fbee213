#pragma once

#include <cstddef>

#include "format/schema.h"

namespace coldbase::format {

// One column of a data block, ready for random access.
class DecodedColumn {
 public:
  ColumnKind kind() const;
  // Bytes are borrowed from the column.
  Value At(std::size_t row) const;
};

}  // namespace coldbase::format

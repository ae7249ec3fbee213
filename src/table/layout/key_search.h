// Search keys, in the form in which the server passes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/result.h"
#include "table/schema/server_services.h"

namespace coldbase::table {

// The first `parts` parts of a key, in one of the server's key buffers.
struct KeyImage {
  const Byte* bytes = nullptr;
  std::size_t parts = 0;
};

// One end of a range of keys.
struct KeyBound {
  KeyImage key;
  std::size_t image_bytes = 0;
  // The bound lies after all the keys that begin with `key`, and not before them. So such keys are
  // inside a range that ends here, and outside one that starts here.
  bool after = false;
};

// An end that is absent is open.
struct KeyRange {
  std::optional<KeyBound> low;
  std::optional<KeyBound> high;
};

// Finds rows by a PRIMARY KEY that is not stored in its own order, and so returns them in no order.
// Each call says whether it has put a row into the record.
class UnorderedSearch {
 public:
  virtual ~UnorderedSearch() = default;

  virtual Result<bool> FindEqual(KeyImage key, Byte* record) = 0;
  virtual Result<bool> FindInRange(const KeyRange& range, Byte* record) = 0;
  virtual Result<bool> Next(Byte* record) = 0;
};

}  // namespace coldbase::table

// Splits a job's rows into slices (Sqoop's splits), each of which is read by its own session.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "import/source.h"

namespace coldbase::imports {

// The limit on the number of slices. Each reader keeps its batches in memory.
inline constexpr std::size_t kMaxReaders = 16;

struct Slice {
  std::unique_ptr<sql::Connection> session;  // Already in a transaction with a consistent snapshot.
  std::string condition;
};

// Returns slices such that every row is in exactly one, even under concurrent writes. If that
// cannot be guaranteed, returns a single slice and tells the listener why.
Result<std::vector<Slice>> OpenSlices(sql::Connection& server, const Job& job, const Source& source,
                                      const Listener& listener);

}  // namespace coldbase::imports

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "import/job.h"

namespace coldbase::imports {

struct Outcome {
  std::uint64_t rows = 0;
  std::size_t readers = 0;
  std::optional<std::string> last_value;  // For the next incremental run.
  // A CREATE TABLE through which SQL can read the imported rows.
  std::string statement;
};

// Runs an import, which never changes the source. After a failure any of the rows may be in HBase,
// and it is safe to run the job again.
Result<Outcome> Run(const Job& job, const Listener& listener);

}  // namespace coldbase::imports

#pragma once

#include <cstdint>
#include <mutex>

#include "base/result.h"
#include "db/journal/journal.h"

namespace coldbase::db {

// Hidden keys for the rows of tables that declare no primary key. The ids ascend, and come from
// ranges reserved in the journal, so no two rows in a store ever get the same id. Thread-safe.
class RowIds {
 public:
  RowIds(Journal& journal, const Settings& settings) : journal_(journal), settings_(settings) {}

  Result<std::uint64_t> Take();

 private:
  Journal& journal_;
  const Settings& settings_;
  std::mutex mutex_;
  std::uint64_t next_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace coldbase::db

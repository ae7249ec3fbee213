// Sharing a job's rows among several sessions.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "import/source.h"

namespace coldbase::imports {

struct Slice {
  std::unique_ptr<sql::Connection> session;  // In a transaction, whose snapshot it has.
  std::string condition;
};

// Every row is in exactly one, whatever the application does meanwhile. Where that cannot be made
// sure of, there is one slice, and a note says why.
Result<std::vector<Slice>> OpenSlices(sql::Connection& server, const Job& job, const Source& source,
                                      const Listener& listener);

}  // namespace coldbase::imports

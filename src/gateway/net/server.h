// `coldbase gateway`: HBase's Thrift1 interface, on one event loop and a fixed number of workers.
#pragma once

#include <functional>
#include <string>

#include "base/result.h"
#include "gateway/options.h"

namespace coldbase::gateway {

// Serves until SIGTERM or SIGINT, and then finishes the calls that have begun. Calls `listening`
// with the address and port once the socket is bound. The process must ignore SIGPIPE.
Status Serve(const std::string& hbase_uri, const Options& options,
             const std::function<void(const std::string&)>& listening);

}  // namespace coldbase::gateway

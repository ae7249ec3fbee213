// Fetching pages from the web UIs of HBase's servers, with libcurl.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"

namespace coldbase::hbase {

// The body of each page, in order. They are fetched side by side, on the calling thread. An HTTP
// error is kRefused, and any other failure kUnreachable. Thread-safe, and uses no signal or proxy.
//
// No login is sent, and certificates are not verified, since a web UI's usually comes from a
// private authority. So a page is only fit for what a missing page would also allow.
Result<std::vector<Result<std::string>>> FetchWebPages(std::span<const std::string> urls,
                                                       Deadline deadline);

}  // namespace coldbase::hbase

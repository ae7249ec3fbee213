// Fetching pages from the web UIs of HBase's servers, with libcurl.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"

namespace coldbase::hbase {

// Returns the body of each page, in order. The pages are fetched concurrently, on the calling
// thread. An HTTP error is kRefused, and any other failure is kUnreachable. Thread-safe. No signals
// or proxies are used.
//
// No login is sent, and certificates are not verified, since a web UI's certificate usually comes
// from a private authority. A page could therefore be forged, so it must never permit more than a
// failure to fetch it would.
Result<std::vector<Result<std::string>>> FetchWebPages(std::span<const std::string> urls,
                                                       Deadline deadline);

}  // namespace coldbase::hbase

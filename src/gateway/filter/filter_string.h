// HBase's filter language, such as `PrefixFilter('a') AND (KeyOnlyFilter() OR SKIP …)`.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"
#include "hbase/data.h"

namespace coldbase::gateway {

inline constexpr std::size_t kMaxFilterBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxFilterNesting = 32;

// SKIP and WHILE bind most tightly, then AND, then OR. Any fault is kInvalidArgument.
Result<hbase::Filter> ParseFilter(std::string_view text);

}  // namespace coldbase::gateway

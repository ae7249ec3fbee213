// The filters that a filter string can name, as the messages that HBase's servers read.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "hbase/data.h"

namespace coldbase::gateway {

struct FilterArgument {
  std::string text;
  bool quoted = false;
};

// Returns kInvalidArgument for an unknown name, or for arguments that the filter does not take.
Result<hbase::Filter> NamedFilter(std::string_view name, std::span<const FilterArgument> arguments);

hbase::Filter JoinFilters(bool all, std::vector<hbase::Filter> filters);
// `name` is SkipFilter or WhileMatchFilter.
hbase::Filter WrapFilter(std::string_view name, const hbase::Filter& filter);

}  // namespace coldbase::gateway

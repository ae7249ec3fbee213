// A CELLS table's options, from their text to its design.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cells/design.h"

namespace coldbase::cells {

inline constexpr auto kOptionNames = std::to_array<const char*>(
    {"HBASE_TABLE", "EXTERNAL",     "MAPPING",    "KEY_SEPARATOR", "HIDE_PREFIX",
     "FAMILY",      "STORAGE_TYPE", "VERSIONS",   "MIN_VERSIONS",  "TTL",
     "COMPRESSION", "BLOCKCACHE",   "IN_MEMORY",  "BLOOMFILTER",   "DATA_BLOCK_ENCODING",
     "SPLITS",      "SPLITS_FILE",  "NUMREGIONS", "SPLITALGO",     "SALT_BUCKETS"});

// Those that were given, by those names.
using Options = std::map<std::string, std::string>;

inline Failure Invalid(std::string message) {
  return Fail(ErrorCode::kInvalidArgument, std::move(message));
}

// All but the slots, the splits of SPLITS and SPLITS_FILE, and a name that was not given.
Result<Design> ReadOptions(const Options& options);

// The STORAGE_TYPE among the options, or else `usual`.
Result<bool> IsBinary(const Options& options, bool usual);

Status CheckFamilyName(std::string_view family);

}  // namespace coldbase::cells

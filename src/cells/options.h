// Parses a CELLS table's options into its design.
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

// The options that the user gave, keyed by the names above.
using Options = std::map<std::string, std::string>;

inline Failure Invalid(std::string message) {
  return Fail(ErrorCode::kInvalidArgument, std::move(message));
}

// Returns the design that the options describe. The caller must still fill in the slots, the split
// keys of SPLITS or SPLITS_FILE, and the table's name if HBASE_TABLE is absent.
Result<Design> ReadOptions(const Options& options);

// Returns whether STORAGE_TYPE is BINARY, or `fallback` if that option is absent.
Result<bool> IsBinary(const Options& options, bool fallback);

Status CheckFamilyName(std::string_view family);

}  // namespace coldbase::cells

// Dates and times as the text of a cell. No session's time zone or SQL mode has a say.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mariadb/server.h"

namespace coldbase::mariadb {

// By `time.time_type`, with this many digits of fraction.
void AppendTemporal(std::string& out, const MYSQL_TIME& time, uint digits);
// Nullopt unless the text is of that type, and loses nothing to that many digits.
std::optional<MYSQL_TIME> ParseTemporal(std::string_view text, enum_mysql_timestamp_type type,
                                        uint digits);

// Microseconds since 1970 in UTC, where the zero date is zero. Nullopt for an earlier or unreal
// date.
std::optional<std::int64_t> ToEpoch(const MYSQL_TIME& time);
MYSQL_TIME FromEpoch(std::int64_t microseconds);

}  // namespace coldbase::mariadb

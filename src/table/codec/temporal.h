// DATE, TIME, DATETIME and TIMESTAMP values, as stored integers and as text. The session's time
// zone and SQL mode have no effect: a TIMESTAMP is always in UTC.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "table/schema/logical_schema.h"

namespace coldbase::table {

// The parts of a date and a time. SQL allows a month or a day of zero.
struct CivilTime {
  bool negative = false;  // Only a TIME can be negative.
  std::uint32_t year = 0;
  std::uint32_t month = 0;
  std::uint32_t day = 0;
  std::uint32_t hour = 0;
  std::uint32_t minute = 0;
  std::uint32_t second = 0;
  std::uint32_t microsecond = 0;
};

// One column's type: which of the four it is, and how many digits of a second it keeps.
class TemporalFormat {
 public:
  // The column must be temporal.
  explicit TemporalFormat(const Column& column);

  CivilTime Unpack(std::uint64_t stored) const;
  // Cuts off the digits that the column does not keep. Returns nullopt for a TIMESTAMP that is
  // before 1970, after `last_timestamp_s`, or not on a real date.
  std::optional<std::uint64_t> Pack(const CivilTime& time, std::uint32_t last_timestamp_s) const;

  void AppendText(std::string& out, const CivilTime& time) const;
  // Returns nullopt unless the text is of this type, and the column keeps all of its digits.
  std::optional<CivilTime> Parse(std::string_view text) const;

 private:
  SqlType type_;
  std::uint32_t digits_;
  std::uint32_t fraction_bits_;  // The fraction of a second takes one byte for two digits.
  std::uint32_t fraction_unit_;  // In microseconds.
};

// Microseconds since 1970 in UTC, where the zero date is zero. Returns nullopt for an earlier date,
// and for one that the calendar does not have.
std::optional<std::int64_t> ToEpoch(const CivilTime& time);
CivilTime FromEpoch(std::int64_t microseconds);

}  // namespace coldbase::table

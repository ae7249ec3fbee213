// DATE, TIME, DATETIME and TIMESTAMP as cells.
#include <array>

#include "base/text.h"
#include "mariadb/cells/cell_form.h"
#include "mariadb/cells/temporal_text.h"
#include "mariadb/codec/record_bytes.h"

namespace coldbase::mariadb {
namespace {

class MomentForm final : public CellForm {
 public:
  MomentForm(const Field& field, const cells::Slot& slot)
      : type_(field.real_type()),
        digits_(field.decimals()),
        bytes_(field.pack_length()),
        milliseconds_(slot.role == cells::Role::kTimestamp) {}

  std::optional<std::string_view> ToCell(const format::Value& value,
                                         std::string& scratch) const override {
    const MYSQL_TIME time = Unpack(value.integer);
    if (!milliseconds_) {
      AppendTemporal(scratch, time, digits_);
      return scratch;
    }
    const std::optional<std::int64_t> since = ToEpoch(time);
    if (!since) return std::nullopt;
    return scratch = std::to_string(*since / 1000);
  }

  std::optional<format::Value> FromCell(std::string_view cell,
                                        std::string& /*scratch*/) const override {
    const auto kind = type_ == MYSQL_TYPE_NEWDATE ? MYSQL_TIMESTAMP_DATE
                      : type_ == MYSQL_TYPE_TIME2 ? MYSQL_TIMESTAMP_TIME
                                                  : MYSQL_TIMESTAMP_DATETIME;
    const std::optional<MYSQL_TIME> time =
        milliseconds_ ? FromMilliseconds(cell) : ParseTemporal(cell, kind, digits_);
    return time ? Pack(*time) : std::nullopt;
  }

 private:
  using Image = std::array<uchar, 8>;

  std::optional<MYSQL_TIME> FromMilliseconds(std::string_view cell) const {
    constexpr std::int64_t kYear10000 = 253'402'300'800'000;
    const std::int64_t since = ParseInteger(cell).value_or(kYear10000);
    if (since >= kYear10000) return std::nullopt;
    MYSQL_TIME time = FromEpoch(since * 1000);
    my_time_trunc(&time, digits_);
    return time;
  }

  MYSQL_TIME Unpack(std::uint64_t stored) const {
    MYSQL_TIME time{};
    Image image{};
    StoreLittle(image.data(), ReverseBytes(stored, bytes_), bytes_);
    if (type_ == MYSQL_TYPE_NEWDATE) {
      time.year = stored >> 9;
      time.month = stored >> 5 & 15;
      time.day = stored & 31;
      time.time_type = MYSQL_TIMESTAMP_DATE;
    } else if (type_ == MYSQL_TYPE_TIME2) {
      TIME_from_longlong_time_packed(&time, my_time_packed_from_binary(image.data(), digits_));
    } else if (type_ == MYSQL_TYPE_DATETIME2) {
      TIME_from_longlong_datetime_packed(&time,
                                         my_datetime_packed_from_binary(image.data(), digits_));
    } else {
      Timeval since{};
      my_timestamp_from_binary(&since, image.data(), digits_);
      time = FromEpoch(since.tv_sec * 1'000'000LL + since.tv_usec);
    }
    return time;
  }

  std::optional<format::Value> Pack(const MYSQL_TIME& time) const {
    if (type_ == MYSQL_TYPE_NEWDATE)
      return format::Value::Integer(time.year << 9 | time.month << 5 | time.day);
    Image image{};
    if (type_ == MYSQL_TYPE_TIME2) {
      my_time_packed_to_binary(TIME_to_longlong_time_packed(&time), image.data(), digits_);
    } else if (type_ == MYSQL_TYPE_DATETIME2) {
      my_datetime_packed_to_binary(TIME_to_longlong_datetime_packed(&time), image.data(), digits_);
    } else {
      const std::optional<std::int64_t> microseconds = ToEpoch(time);
      if (!microseconds || *microseconds / 1'000'000 > TIMESTAMP_MAX_VALUE) return std::nullopt;
      Timeval since{};
      since.tv_sec = *microseconds / 1'000'000;
      since.tv_usec = *microseconds % 1'000'000;
      my_timestamp_to_binary(&since, image.data(), digits_);
    }
    return format::Value::Integer(ReverseBytes(LoadLittle(image.data(), bytes_), bytes_));
  }

  const enum_field_types type_;
  const uint digits_;
  const std::size_t bytes_;
  const bool milliseconds_;
};

}  // namespace

std::unique_ptr<CellForm> TemporalForm(const Field& field, const cells::Slot& slot) {
  const enum_field_types type = field.real_type();
  if (type != MYSQL_TYPE_NEWDATE && type != MYSQL_TYPE_TIME2 && type != MYSQL_TYPE_DATETIME2 &&
      type != MYSQL_TYPE_TIMESTAMP2)
    return nullptr;
  return std::make_unique<MomentForm>(field, slot);
}

}  // namespace coldbase::mariadb

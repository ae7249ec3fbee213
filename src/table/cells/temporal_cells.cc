// DATE, TIME, DATETIME and TIMESTAMP as cells.
#include "base/text.h"
#include "table/cells/cell_format.h"
#include "table/codec/temporal.h"

namespace coldbase::table {
namespace {

// The cell holds the value as SQL writes it. A column that is mapped to HBase's own timestamp is
// given in milliseconds since 1970 instead.
class TemporalCell final : public CellFormat {
 public:
  TemporalCell(const Column& column, const cells::Slot& slot, std::uint32_t last_timestamp_s)
      : format_(column),
        last_timestamp_s_(last_timestamp_s),
        milliseconds_(slot.role == cells::Role::kTimestamp) {}

  std::optional<std::string_view> ToCell(const format::Value& value,
                                         std::string& scratch) const override {
    const CivilTime time = format_.Unpack(value.integer);
    if (!milliseconds_) {
      format_.AppendText(scratch, time);
      return scratch;
    }
    const std::optional<std::int64_t> since = ToEpoch(time);
    if (!since) return std::nullopt;
    return scratch = std::to_string(*since / 1000);
  }

  std::optional<format::Value> FromCell(std::string_view cell,
                                        std::string& /*scratch*/) const override {
    const std::optional<CivilTime> time =
        milliseconds_ ? FromMilliseconds(cell) : format_.Parse(cell);
    const std::optional<std::uint64_t> stored =
        time ? format_.Pack(*time, last_timestamp_s_) : std::nullopt;
    if (!stored) return std::nullopt;
    return format::Value::Integer(*stored);
  }

 private:
  static std::optional<CivilTime> FromMilliseconds(std::string_view cell) {
    constexpr std::int64_t kYear10000 = 253'402'300'800'000;
    const std::int64_t since = ParseInteger(cell).value_or(kYear10000);
    if (since >= kYear10000) return std::nullopt;
    return FromEpoch(since * 1000);
  }

  const TemporalFormat format_;
  const std::uint32_t last_timestamp_s_;
  const bool milliseconds_;
};

}  // namespace

std::unique_ptr<CellFormat> NewTemporalCell(const Column& column, const cells::Slot& slot,
                                            std::uint32_t last_timestamp_s) {
  if (!column.is_temporal()) return nullptr;
  return std::make_unique<TemporalCell>(column, slot, last_timestamp_s);
}

}  // namespace coldbase::table

#include "format/packed_integers.h"

#include "format/integer_stats.h"

namespace coldbase::format {

PackedIntegers::PackedIntegers(std::span<const std::uint64_t> values) {
  if (values.empty()) return;
  if (const auto step = ConstantStep(values)) {
    base_ = values.front();
    step_ = *step;
    return;
  }
  const Extent extent = ExtentOf(values);
  const std::size_t width = BytesFor(extent.spread);
  offsets_ = std::string(values.size() * width + kWordBytes, '\0');
  char* to = offsets_.data();
  for (const std::uint64_t value : values) {
    StoreLittle(to, value - extent.min);
    to += width;
  }
  base_ = extent.min;
  width_ = width;
  mask_ = LowMask(8 * width);
}

}  // namespace coldbase::format

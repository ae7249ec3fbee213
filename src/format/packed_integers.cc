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
  owned_.resize(values.size() * width + kWordBytes);
  char* to = owned_.data();
  for (const std::uint64_t value : values) {
    StoreLittle(to, value - extent.min);
    to += width;
  }
  base_ = extent.min;
  bits_ = 8 * width;
  mask_ = LowMask(bits_);
  offsets_ = owned_.data();
}

PackedIntegers PackedIntegers::Linear(std::uint64_t first, std::uint64_t step) {
  PackedIntegers integers;
  integers.base_ = first;
  integers.step_ = step;
  return integers;
}

PackedIntegers PackedIntegers::Borrowing(std::uint64_t base, std::size_t bits,
                                         std::string_view offsets) {
  PackedIntegers integers;
  integers.base_ = base;
  integers.bits_ = bits;
  integers.mask_ = LowMask(bits);
  integers.offsets_ = offsets.data();
  return integers;
}

}  // namespace coldbase::format

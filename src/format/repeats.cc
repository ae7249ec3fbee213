#include "format/repeats.h"

#include "format/errors.h"

namespace coldbase::format {

Result<std::vector<std::uint64_t>> ExpandRuns(std::span<const std::uint64_t> kept,
                                              std::span<const std::uint64_t> lengths,
                                              std::size_t count) {
  std::vector<std::uint64_t> values;
  values.reserve(count);
  for (std::size_t run = 0; run < kept.size(); ++run) {
    if (lengths[run] == 0 || lengths[run] > count - values.size()) return Malformed("run length");
    values.insert(values.end(), lengths[run], kept[run]);
  }
  if (values.size() != count) return Malformed("run length");
  return values;
}

Result<std::vector<std::uint64_t>> ExpandCodes(std::span<const std::uint64_t> kept,
                                               std::vector<std::uint64_t> codes) {
  std::size_t used = 0;
  for (std::uint64_t& code : codes) {
    // Use arithmetic here, because a branch on first occurrences would often be mispredicted.
    const std::size_t first_use = code == 0 ? 1 : 0;
    used += first_use;
    if (code > used || used > kept.size()) return Malformed("dictionary code");
    code = kept[code + first_use * used - 1];
  }
  if (used != kept.size()) return Malformed("dictionary code");
  return codes;
}

}  // namespace coldbase::format

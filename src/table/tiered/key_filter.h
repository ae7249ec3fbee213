// A Bloom filter of the unique keys that have been cold, so that an insert of a new key need not
// ask the store. It takes about 4 bytes of memory for each key, and is built when it is first
// needed.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "table/tiered/side_rows.h"

namespace coldbase::table {

// The fingerprints of some keys. The side table stores them as segments, and not the filter's bits,
// so that a move only appends, and the filter can be rebuilt when it has to grow.
class FilterBatch {
 public:
  // `key` has as many parts as IndexSummary::filter_parts says.
  void Add(std::uint32_t index_id, std::string_view key);
  // Encodes what has been added since the last call.
  void Seal();
  const std::vector<std::string>& segments() const { return segments_; }

 private:
  std::map<std::uint32_t, std::vector<std::uint64_t>> unsealed_;
  std::vector<std::string> segments_;
};

// Thread-safe.
class KeyFilter {
 public:
  KeyFilter(TierServices& services, db::TierId tier, std::uint64_t set)
      : services_(services), tier_(tier), set_(set) {}

  Result<bool> MayContain(std::uint32_t index_id, std::string_view key);
  // The batch must be sealed. The caller keeps it until its segments are in the side table.
  Status Add(const std::shared_ptr<const FilterBatch>& batch);

 private:
  class Bits;

  Status Build();

  TierServices& services_;
  const db::TierId tier_;
  const std::uint64_t set_;
  std::atomic<std::shared_ptr<Bits>> bits_;
  std::mutex mutex_;  // Held to change the bits, and guards the member below.
  std::vector<std::weak_ptr<const FilterBatch>> unsaved_;
};

}  // namespace coldbase::table

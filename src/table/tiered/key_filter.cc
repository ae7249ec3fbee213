#include "table/tiered/key_filter.h"

#include <xxhash.h>

#include <algorithm>

#include "base/bytes.h"
#include "format/integer_codec.h"
#include "format/words.h"

namespace coldbase::table {
namespace {

constexpr std::size_t kKeysPerSegment = 16'384;
// With 10^9 keys, one new key in 17,000 has the fingerprint of an old one.
constexpr int kHashedFingerprintBits = 44;

// A short key is its own fingerprint, so a run of ids takes almost no space in a segment.
std::uint64_t FingerprintOf(std::string_view key) {
  if (key.size() <= sizeof(std::uint64_t)) return ByteReader(key).Fixed(key.size());
  return XXH3_64bits(key.data(), key.size()) >> (64 - kHashedFingerprintBits);
}

// XXH3 combines a seed with a short input by XOR, so a small seed would turn one id into another.
std::uint64_t HashOf(std::uint32_t index_id, std::uint64_t fingerprint) {
  return XXH3_64bits_withSeed(&fingerprint, sizeof fingerprint, format::MixBits(index_id));
}

// A segment is the number of its keys, the id of their index, and their sorted fingerprints.
std::uint64_t CountKeys(std::string_view segment) { return ByteReader(segment).Varint(); }

}  // namespace

// A split block Bloom filter, as in Parquet: a key sets one bit in each word of one cache line.
class KeyFilter::Bits {
 public:
  explicit Bits(std::uint64_t capacity)
      : room_(capacity), words_((capacity * kBitsPerKey / (kBlockWords * 64) + 1) * kBlockWords) {}

  bool HasRoomFor(std::uint64_t keys) const { return keys <= room_; }

  Status Add(std::string_view segment) {
    ByteReader reader(segment);
    const std::uint64_t count = reader.Varint();
    const auto index_id = static_cast<std::uint32_t>(reader.Varint());
    if (count > kKeysPerSegment) return Fail(ErrorCode::kCorrupt, "a key filter is damaged");
    CB_ASSIGN(const auto fingerprints, format::ReadIntegers(reader, count));
    for (const std::uint64_t fingerprint : fingerprints) {
      const std::uint64_t hash = HashOf(index_id, fingerprint);
      for (std::size_t i = 0; i < kBlockWords; ++i) {
        // Only one thread at a time adds keys.
        std::atomic<std::uint64_t>& word = words_[FirstWord(hash) + i];
        word.store(word.load(std::memory_order_relaxed) | Bit(hash, i), std::memory_order_relaxed);
      }
    }
    room_ -= std::min(room_, count);
    return {};
  }

  bool MayContain(std::uint64_t hash) const {
    for (std::size_t i = 0; i < kBlockWords; ++i) {
      if ((words_[FirstWord(hash) + i].load(std::memory_order_relaxed) & Bit(hash, i)) == 0)
        return false;
    }
    return true;
  }

 private:
  static constexpr std::size_t kBlockWords = 8;
  static constexpr std::size_t kBitsPerKey = 22;  // A full filter errs for 1 key in 7,000.

  std::size_t FirstWord(std::uint64_t hash) const {
    return hash % (words_.size() / kBlockWords) * kBlockWords;
  }
  static std::uint64_t Bit(std::uint64_t hash, std::size_t word) {
    return std::uint64_t{1} << ((format::MixBits(hash) >> (6 * word + 16)) & 63);
  }

  std::uint64_t room_;
  std::vector<std::atomic<std::uint64_t>> words_;
};

void FilterBatch::Add(std::uint32_t index_id, std::string_view key) {
  std::vector<std::uint64_t>& fingerprints = unsealed_[index_id];
  fingerprints.push_back(FingerprintOf(key));
  if (fingerprints.size() == kKeysPerSegment) Seal();
}

void FilterBatch::Seal() {
  for (auto& [index_id, fingerprints] : std::exchange(unsealed_, {})) {
    std::ranges::sort(fingerprints);
    std::string& segment = segments_.emplace_back();
    AppendVarint(segment, fingerprints.size());
    AppendVarint(segment, index_id);
    format::AppendIntegers(segment, fingerprints);
  }
}

Result<bool> KeyFilter::MayContain(std::uint32_t index_id, std::string_view key) {
  std::shared_ptr<Bits> bits = bits_.load();
  if (!bits) {
    const std::scoped_lock lock(mutex_);
    if (!bits_.load()) CB_TRY(Build());
    bits = bits_.load();
  }
  return bits->MayContain(HashOf(index_id, FingerprintOf(key)));
}

Status KeyFilter::Add(const std::shared_ptr<const FilterBatch>& batch) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(unsaved_, [](const auto& other) { return other.expired(); });
  unsaved_.push_back(batch);
  const std::shared_ptr<Bits> bits = bits_.load();
  if (!bits) return {};
  std::uint64_t keys = 0;
  for (const std::string& segment : batch->segments()) keys += CountKeys(segment);
  if (!bits->HasRoomFor(keys)) return Build();
  for (const std::string& segment : batch->segments()) CB_TRY(bits->Add(segment));
  return {};
}

Status KeyFilter::Build() {
  // These are held first. A batch that has gone by now is in the side table, if it was ever saved.
  std::vector<std::shared_ptr<const FilterBatch>> batches;
  for (const auto& batch : unsaved_) {
    if (auto held = batch.lock()) batches.push_back(std::move(held));
  }
  CB_ASSIGN(const auto transaction,
            services_.Begin(PrivateTransaction::Isolation::kRepeatableRead));
  const auto for_each_segment = [&](const std::function<Status(std::string_view)>& use) -> Status {
    for (const auto& batch : batches) {
      for (const std::string& segment : batch->segments()) CB_TRY(use(segment));
    }
    return SideRows(transaction->side(), tier_).ReadFilterSegments(set_, use);
  };
  std::uint64_t keys = 0;
  CB_TRY(for_each_segment([&](std::string_view segment) {
    keys += CountKeys(segment);
    return Status();
  }));
  const auto bits = std::make_shared<Bits>(keys + keys / 2 + kKeysPerSegment);
  CB_TRY(for_each_segment([&](std::string_view segment) { return bits->Add(segment); }));
  bits_ = bits;
  return {};
}

}  // namespace coldbase::table

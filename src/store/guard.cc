#include "store/guard.h"

#include <fmt/core.h>

#include <cstddef>
#include <utility>

#include "base/guard.h"
#include "base/traffic.h"

namespace coldbase::store {
namespace {

constexpr std::size_t kMaxKeyBytes = 1024;

Status CheckShort(std::string_view what, std::string_view bytes) {
  if (!bytes.empty() && bytes.size() <= kMaxKeyBytes) return {};
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("a {} takes 1 to {} bytes, not {}", what, kMaxKeyBytes, bytes.size()));
}

Status CheckKeys(std::span<const std::string> keys) {
  for (const std::string& key : keys) CB_TRY(CheckShort("key", key));
  return {};
}

Status CheckValue(std::string_view what, std::string_view bytes) {
  if (bytes.size() <= kMaxValueBytes) return {};
  return Fail(ErrorCode::kInvalidArgument, fmt::format("a {} takes at most {} bytes, not {}", what,
                                                       kMaxValueBytes, bytes.size()));
}

template <typename Call>
auto CountRequest(ErrorCode code, const Call& call) -> decltype(call()) {
  ++TrafficCounters().requests;
  return CatchExceptions(call, code);
}

template <typename Call>
auto Read(const Call& call) {
  return CountRequest(ErrorCode::kInternal, call);
}

// An exception may be thrown after the write was sent, so it makes the outcome unknown.
template <typename Call>
auto Write(const Call& call) {
  return CountRequest(ErrorCode::kUnknownOutcome, call);
}

class GuardedStore final : public Store {
 public:
  GuardedStore(std::unique_ptr<Store> store, bool read_only)
      : store_(std::move(store)), read_only_(read_only) {}

  std::string Describe() const override { return store_->Describe(); }
  const Cluster* cluster() const override { return store_->cluster(); }

  Status Prepare(Deadline deadline) override {
    return Write([&] { return store_->Prepare(deadline); });
  }

  Status PutBlocks(std::span<const Block> blocks, Deadline deadline) override {
    CB_TRY(CheckWritable());
    for (const Block& block : blocks) {
      CB_TRY(CheckShort("key", block.key));
      CB_TRY(CheckValue("block", block.bytes));
      TrafficCounters().bytes_written += block.bytes.size();
    }
    return Write([&] { return store_->PutBlocks(blocks, deadline); });
  }

  Result<std::vector<std::optional<std::string>>> GetBlocks(std::span<const std::string> keys,
                                                            Deadline deadline) override {
    CB_TRY(CheckKeys(keys));
    CB_ASSIGN(auto blocks, Read([&] { return store_->GetBlocks(keys, deadline); }));
    for (const auto& block : blocks) TrafficCounters().bytes_read += block ? block->size() : 0;
    return blocks;
  }

  Result<std::vector<std::string>> ListBlocks(std::string_view start, std::size_t limit,
                                              Deadline deadline) override {
    return Read([&] { return store_->ListBlocks(start, limit, deadline); });
  }

  Status DeleteBlocks(std::span<const std::string> keys, Deadline deadline) override {
    CB_TRY(CheckKeys(keys));
    CB_TRY(CheckWritable());
    return Write([&] { return store_->DeleteBlocks(keys, deadline); });
  }

  Result<std::vector<std::optional<Slot>>> ReadSlots(std::span<const std::string> names,
                                                     Deadline deadline) override {
    CB_TRY(CheckKeys(names));
    CB_ASSIGN(auto slots, Read([&] { return store_->ReadSlots(names, deadline); }));
    for (const auto& slot : slots) TrafficCounters().bytes_read += slot ? slot->body.size() : 0;
    return slots;
  }

  Result<std::vector<std::string>> ReadTags(std::span<const std::string> names,
                                            Deadline deadline) override {
    CB_TRY(CheckKeys(names));
    return Read([&] { return store_->ReadTags(names, deadline); });
  }

  Result<bool> SwapSlot(std::string_view name, std::string_view expected_tag, const Slot& slot,
                        Deadline deadline) override {
    CB_TRY(CheckWritable());
    CB_TRY(CheckShort("key", name));
    CB_TRY(CheckShort("slot's tag", slot.tag));
    CB_TRY(CheckValue("slot's body", slot.body));
    TrafficCounters().bytes_written += slot.body.size();
    return Write([&] { return store_->SwapSlot(name, expected_tag, slot, deadline); });
  }

 private:
  Status CheckWritable() const {
    if (!read_only_) return {};
    return Fail(ErrorCode::kReadOnly, Describe() + " is open for reading only");
  }

  const std::unique_ptr<Store> store_;
  const bool read_only_;
};

}  // namespace

std::unique_ptr<Store> Guard(std::unique_ptr<Store> store, bool read_only) {
  return std::make_unique<GuardedStore>(std::move(store), read_only);
}

}  // namespace coldbase::store

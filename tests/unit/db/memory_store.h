// A store in memory, whose contents a test may read and damage between calls.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "store/store.h"

namespace coldbase::db {

class MemoryStore final : public store::Store {
 public:
  std::map<std::string, std::string> blocks;
  std::map<std::string, store::Slot> slots;

  std::string Describe() const override { return "the test store"; }
  Status Prepare(Deadline /*deadline*/) override { return {}; }

  Status PutBlocks(std::span<const store::Block> added, Deadline /*deadline*/) override {
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, bytes] : added) {
      if (bytes.size() > store::kMaxValueBytes ||
          blocks.emplace(key, bytes).first->second != bytes) {
        return Fail(ErrorCode::kInternal, "a block is too long, or was given a second value");
      }
    }
    return {};
  }

  Result<std::vector<std::optional<std::string>>> GetBlocks(std::span<const std::string> keys,
                                                            Deadline /*deadline*/) override {
    return Get(blocks, keys);
  }

  Result<std::vector<std::string>> ListBlocks(std::string_view start, std::size_t limit,
                                              Deadline /*deadline*/) override {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> keys;
    auto at = blocks.lower_bound(std::string(start));
    for (; at != blocks.end() && keys.size() < limit; ++at) keys.push_back(at->first);
    return keys;
  }

  Status DeleteBlocks(std::span<const std::string> keys, Deadline /*deadline*/) override {
    const std::scoped_lock lock(mutex_);
    for (const std::string& key : keys) blocks.erase(key);
    return {};
  }

  Result<std::vector<std::optional<store::Slot>>> ReadSlots(std::span<const std::string> names,
                                                            Deadline /*deadline*/) override {
    return Get(slots, names);
  }

  Result<std::vector<std::string>> ReadTags(std::span<const std::string> names,
                                            Deadline /*deadline*/) override {
    std::vector<std::string> tags;
    for (const auto& slot : Get(slots, names)) tags.push_back(slot ? slot->tag : "");
    return tags;
  }

  Result<bool> SwapSlot(std::string_view name, std::string_view expected_tag,
                        const store::Slot& slot, Deadline /*deadline*/) override {
    const std::scoped_lock lock(mutex_);
    const auto found = slots.find(std::string(name));
    if ((found == slots.end() ? "" : found->second.tag) != expected_tag) return false;
    slots[std::string(name)] = slot;
    return true;
  }

 private:
  template <typename Value>
  std::vector<std::optional<Value>> Get(const std::map<std::string, Value>& from,
                                        std::span<const std::string> keys) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::optional<Value>> values(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (const auto found = from.find(keys[i]); found != from.end()) values[i] = found->second;
    }
    return values;
  }

  std::mutex mutex_;
};

}  // namespace coldbase::db

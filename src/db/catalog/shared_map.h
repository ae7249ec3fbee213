#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <utility>

namespace coldbase::db {

// A map whose copies share what neither has changed, so that a commit costs little however many
// tables there are. Distinct copies may be used by distinct threads.
template <typename Key, typename Value>
class SharedMap {
 public:
  // Null if absent. Lasts until this copy changes.
  const Value* Find(const Key& key) const {
    if (!buckets_) return nullptr;
    const auto& bucket = (*buckets_)[Slot(key)];
    if (!bucket) return nullptr;
    const auto found = bucket->find(key);
    return found == bucket->end() ? nullptr : &found->second;
  }

  std::size_t size() const { return size_; }

  void Set(const Key& key, Value value) {
    size_ += Unshare(key).insert_or_assign(key, std::move(value)).second ? 1 : 0;
  }
  void Erase(const Key& key) {
    if (Find(key) != nullptr) size_ -= Unshare(key).erase(key);
  }

  // In no useful order.
  void ForEach(const std::function<void(const Key&, const Value&)>& visit) const {
    if (!buckets_) return;
    for (const auto& bucket : *buckets_) {
      if (!bucket) continue;
      for (const auto& [key, value] : *bucket) visit(key, value);
    }
  }

 private:
  static constexpr std::size_t kBuckets = 128;
  using Bucket = std::map<Key, Value>;
  using Buckets = std::array<std::shared_ptr<const Bucket>, kBuckets>;

  static std::size_t Slot(const Key& key) { return std::hash<Key>()(key) % kBuckets; }

  Bucket& Unshare(const Key& key) {
    auto buckets = buckets_ ? std::make_shared<Buckets>(*buckets_) : std::make_shared<Buckets>();
    auto& place = (*buckets)[Slot(key)];
    auto bucket = place ? std::make_shared<Bucket>(*place) : std::make_shared<Bucket>();
    place = bucket;
    buckets_ = std::move(buckets);
    return *bucket;
  }

  std::shared_ptr<const Buckets> buckets_;
  std::size_t size_ = 0;
};

}  // namespace coldbase::db

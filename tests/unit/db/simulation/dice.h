#pragma once

#include <chrono>
#include <cstdint>
#include <iterator>
#include <random>

namespace coldbase::db::simulation {

using Time = std::chrono::microseconds;

// Every choice in a simulation comes from one of these.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::uint64_t Any() { return random_(); }
  std::uint64_t Below(std::uint64_t end) { return random_() % end; }
  // Never, if `count` is zero.
  bool OneIn(std::uint64_t count) { return count != 0 && Below(count) == 0; }

  Time UpTo(Time most) { return Time(Below(most.count() + 1)); }
  // As UpTo, with ten orders of two about equally likely.
  Time AnyScale(Time most) { return UpTo(most / (1 << Below(10))); }

  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return From(choices);
  }
  // The range must not be empty.
  const auto& From(const auto& range) { return *std::next(range.begin(), Below(range.size())); }

 private:
  std::mt19937_64 random_;
};

}  // namespace coldbase::db::simulation

// A moment of blind fuzzing for every target. scripts/fuzz does the guided kind.
#include <gtest/gtest.h>

#include <random>

#include "base/bytes.h"
#include "fuzz/targets.h"

namespace coldbase::fuzz {
namespace {

constexpr int kMutants = 4000;

std::string Mutant(const std::vector<std::string>& seeds, std::mt19937& random) {
  std::string bytes = seeds[random() % seeds.size()];
  for (auto changes = 1 + random() % 3; changes > 0; --changes) {
    const std::string& other = seeds[random() % seeds.size()];
    const std::string piece = random() % 2 == 0
                                  ? std::string(1, static_cast<char>(random()))
                                  : other.substr(random() % other.size(), random() % 9);
    const std::size_t replaced = random() % 2 == 0 ? piece.size() : random() % 9;
    bytes.replace(random() % (bytes.size() + 1), replaced, piece);
  }
  return bytes;
}

TEST(Fuzz, ReadersKeepTheirPromises) {
  for (const Target& target : AllTargets()) {
    SCOPED_TRACE(target.name);
    for (const std::string& seed : target.seeds) ASSERT_TRUE(target.read(seed)) << Hex(seed);
    std::mt19937 random(1);
    int accepted = 0;
    for (int i = 0; i < kMutants; ++i) {
      const std::string bytes = Mutant(target.seeds, random);
      ASSERT_NO_THROW(accepted += target.read(bytes) ? 1 : 0) << Hex(bytes);
    }
    EXPECT_GT(accepted, 0);
    EXPECT_LT(accepted, kMutants);
  }
}

}  // namespace
}  // namespace coldbase::fuzz

// What libFuzzer calls. scripts/fuzz names the target, and a folder for its seeds.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "fuzz/targets.h"

namespace {

coldbase::fuzz::Target chosen;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* const name = std::getenv("COLDBASE_FUZZ_TARGET");
  for (const auto& target : coldbase::fuzz::AllTargets()) {
    if (name == nullptr) std::cout << target.name << '\n';
    if (name != nullptr && target.name == name) chosen = target;
  }
  if (chosen.read == nullptr) std::exit(name == nullptr ? 0 : 2);
  const char* const folder = std::getenv("COLDBASE_FUZZ_SEEDS");
  for (std::size_t i = 0; folder != nullptr && i < chosen.seeds.size(); ++i)
    std::ofstream(std::filesystem::path(folder) / ("seed-" + std::to_string(i))) << chosen.seeds[i];
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen.read({reinterpret_cast<const char*>(data), size});
  return 0;
}

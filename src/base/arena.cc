#include "base/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

namespace coldbase {
namespace {

constexpr std::size_t kMinMappedBytes = std::size_t{64} << 10;
constexpr std::size_t kFirstPageBytes = 512;
constexpr std::size_t kMaxPageBytes = std::size_t{512} << 10;

class MappedResource final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (bytes < kMinMappedBytes) return std::pmr::new_delete_resource()->allocate(bytes, alignment);
    // The caller is about to fill the memory, and one call costs less than a fault for each page.
    void* const start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    return start;
  }

  void do_deallocate(void* start, std::size_t bytes, std::size_t alignment) override {
    if (bytes < kMinMappedBytes) {
      std::pmr::new_delete_resource()->deallocate(start, bytes, alignment);
    } else if (::munmap(start, bytes) != 0) {
      // Unmapping may split a mapping in two, which fails if the process has too many.
      ::madvise(start, bytes, MADV_DONTNEED);
    }
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

// Initialized before any code runs, so that it is destroyed after every static that uses it.
constinit MappedResource mapped_resource;

}  // namespace

std::pmr::memory_resource* MappedMemory() { return &mapped_resource; }

Arena::~Arena() {
  for (const Page& page : pages_) MappedMemory()->deallocate(page.start, page.bytes);
}

void* Arena::do_allocate(std::size_t bytes, std::size_t alignment) {
  if (rest_ == nullptr || std::align(alignment, bytes, rest_, rest_bytes_) == nullptr) {
    const std::size_t page_bytes = std::clamp(bytes_ / 4, kFirstPageBytes, kMaxPageBytes);
    // A large piece gets a page of its own, so that the rest of the current page is not wasted.
    if (bytes > page_bytes / 4) return AddPage(bytes);
    rest_ = AddPage(page_bytes);
    rest_bytes_ = page_bytes;
  }
  rest_bytes_ -= bytes;
  return std::exchange(rest_, static_cast<char*>(rest_) + bytes);
}

void* Arena::AddPage(std::size_t bytes) {
  // The list grows first, so that a failure to grow it cannot leak the page.
  if (pages_.size() == pages_.capacity()) pages_.reserve(2 * pages_.size() + 4);
  pages_.push_back({MappedMemory()->allocate(bytes), bytes});
  bytes_ += bytes;
  return pages_.back().start;
}

}  // namespace coldbase

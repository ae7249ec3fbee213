// Memory for large and short-lived data, which goes back to the system as soon as it is freed.
//
// glibc's malloc keeps freed memory in the arena of the thread that allocated it, and a server has
// up to eight arenas for each core. With malloc, each idle connection would hold as much as its
// largest transaction has needed.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <vector>

namespace coldbase {

// Maps large allocations from the system, and takes small ones from malloc. Thread-safe.
std::pmr::memory_resource* MappedMemory();

// Hands out pieces of pages from MappedMemory, and frees them only when it is destroyed. Pages grow
// with the arena, so a small arena costs no system call. For one thread at a time.
class Arena final : public std::pmr::memory_resource {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() override;

  // The size of all pages.
  std::size_t bytes() const { return bytes_; }

 private:
  struct Page {
    void* start = nullptr;
    std::size_t bytes = 0;
  };

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* /*start*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
  void* AddPage(std::size_t bytes);

  std::vector<Page> pages_;
  void* rest_ = nullptr;  // The unused part of the current page.
  std::size_t rest_bytes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace coldbase

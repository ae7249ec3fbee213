#include "base/thread_pool.h"

#include <asio/post.hpp>
#include <asio/thread_pool.hpp>

#include "base/heap_trimmer.h"

namespace coldbase {

struct ThreadPool::Threads : asio::thread_pool {
  using asio::thread_pool::thread_pool;
};

ThreadPool::ThreadPool(std::size_t threads) : threads_(std::make_unique<Threads>(threads)) {}

// Asio's own destructor would drop the work that is still queued.
ThreadPool::~ThreadPool() { threads_->join(); }

void ThreadPool::Post(std::function<void()> work) {
  asio::post(threads_->get_executor(), [own = std::move(work)] {
    own();
    PinEndOfHeap();
  });
}

}  // namespace coldbase

#pragma once

#include <future>

#include "base/guard.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Runs `work`, which returns a Result, in a thread that has no session yet, and waits for it.
template <typename Work>
auto InNewServerThread(Work work) {
  const auto run = [&] {
    my_thread_init();
    auto result = CatchExceptions(work);
    my_thread_end();
    return result;
  };
  return std::async(std::launch::async, run).get();
}

}  // namespace coldbase::mariadb

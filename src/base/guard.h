#pragma once

#include <exception>
#include <new>
#include <string>

#include "base/result.h"

namespace coldbase {

// Runs `work`, which returns a Result, and turns an exception into an error with this code.
template <typename Work>
auto CatchExceptions(Work&& work, ErrorCode code = ErrorCode::kInternal) noexcept
    -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return Fail(code, "out of memory");  // Short enough to need no allocation.
  } catch (const std::exception& exception) {
    return Fail(code, std::string("internal error: ") + exception.what());
  }
}

}  // namespace coldbase

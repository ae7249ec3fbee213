// GoogleTest assertions for Result.
#pragma once

#include <gtest/gtest.h>

#include <stdexcept>
#include <type_traits>
#include <utility>

#include "base/result.h"

namespace coldbase {

// The value of a result that has to succeed. A failure ends the test with the error's message.
template <typename T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error("unexpected error: " + result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// For EXPECT_TRUE.
template <typename T>
testing::AssertionResult FailsWith(const Result<T>& result, ErrorCode code) {
  if (result) return testing::AssertionFailure() << "it succeeded";
  if (result.Is(code)) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "it failed with code " << static_cast<int>(result.error().code) << ": "
         << result.error().message;
}

}  // namespace coldbase

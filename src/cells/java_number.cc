#include "cells/java_number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string_view>

namespace coldbase::cells {
namespace {

template <typename Real>
void AppendReal(std::string& out, Real number) {
  if (!std::isfinite(number)) {
    out += std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity";
    return;
  }
  const Real size = std::abs(number);
  const bool plain =
      size == 0 || (size >= static_cast<Real>(1e-3) && size < static_cast<Real>(1e7));
  std::array<char, 40> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end(), number,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  // Java writes at least two significant digits. The second is not zero for the very smallest
  // numbers, such as 4.9E-324.
  if (!plain && std::find(buffer.cbegin(), end, '.') == end)
    end = std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::scientific, 1).ptr;
  const std::string_view text(buffer.data(), end);
  const std::string_view digits = text.substr(0, text.find('e'));
  out.append(digits);
  if (digits.find('.') == std::string_view::npos) out += ".0";
  if (plain) return;
  const std::string_view exponent = text.substr(digits.size() + 1);
  out += exponent.front() == '-' ? "E-" : "E";
  out.append(exponent.substr(exponent.find_first_not_of("+-0")));
}

}  // namespace

void AppendJavaNumber(std::string& out, double number) { AppendReal(out, number); }
void AppendJavaNumber(std::string& out, float number) { AppendReal(out, number); }

}  // namespace coldbase::cells

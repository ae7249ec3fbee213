// Floating-point numbers as Java's toString writes them: "5.0", "0.001", "1.0E-4", "1.0E7".
#pragma once

#include <string>

namespace coldbase::cells {

// The digits are the fewest that give the number back.
void AppendJavaNumber(std::string& out, double number);
void AppendJavaNumber(std::string& out, float number);

}  // namespace coldbase::cells

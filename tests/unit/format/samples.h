// Seeded inputs for the tests of the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "format/schema.h"
#include "format/words.h"

namespace coldbase::format {

// Spaces are ignored.
inline std::string FromHex(std::string_view hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); ++i) {
    if (hex[i] == ' ') continue;
    bytes.push_back(static_cast<char>(std::stoi(std::string(hex.substr(i++, 2)), nullptr, 16)));
  }
  return bytes;
}

inline Column IntegerColumn(std::uint8_t width, bool nullable = false) {
  return {.kind = ColumnKind::kInteger, .nullable = nullable, .width = width};
}

inline Column BytesColumn(bool nullable = false) {
  return {.kind = ColumnKind::kBytes, .nullable = nullable};
}

// Calls `visit` with every single bit flip of `bytes`.
inline void ForEachFlip(std::string bytes, const std::function<void(const std::string&)>& visit) {
  for (char& byte : bytes) {
    const char intact = byte;
    for (int bit = 0; bit < 8; ++bit) {
      byte = static_cast<char>(intact ^ 1 << bit);
      visit(bytes);
    }
    byte = intact;
  }
}

// Values that favour boundaries and ties. They borrow from the sampler.
class Sampler {
 public:
  explicit Sampler(std::uint64_t seed) : random_(seed) {}

  std::uint64_t Word() { return random_(); }
  std::size_t Below(std::size_t limit) { return random_() % limit; }

  std::string Text(std::size_t size, std::string_view alphabet) {
    std::string text(size, '\0');
    for (char& byte : text) byte = alphabet[Below(alphabet.size())];
    return text;
  }

  std::string Noise(std::size_t size) {
    std::string noise(size, '\0');
    for (char& byte : noise) byte = static_cast<char>(Word());
    return noise;
  }

  Schema AnySchema() {
    Schema schema;
    for (std::size_t left = 1 + Below(5); left > 0; --left) {
      const bool nullable = Below(2) == 0;
      const auto width = static_cast<std::uint8_t>(1 + Below(8));
      schema.columns.push_back(Below(2) == 0 ? BytesColumn(nullable)
                                             : IntegerColumn(width, nullable));
    }
    for (std::size_t left = 1 + Below(3); left > 0; --left) {
      schema.key.push_back(
          {static_cast<std::uint32_t>(Below(schema.columns.size())), Below(2) == 0});
    }
    return schema;
  }

  Value AnyValue(const Column& column) {
    if (column.nullable && Below(4) == 0) return Value::Null();
    if (column.kind == ColumnKind::kInteger) {
      const std::uint64_t max = LowMask(8 * std::size_t{column.width});
      const std::uint64_t near = Below(2) == 0 ? 0 : max / 2;
      return Value::Integer((Below(3) == 0 ? Word() : near + Below(5) - 2) & max);
    }
    // The bytes that keys use as markers, after a stem that ends near the end of a group.
    using std::string_view_literals::operator""sv;
    std::string text(7 * Below(3), '\0');
    text += Text(Below(4), "\x00\x00\x01\x08\x09\xF6\xFF"sv);
    return Value::Bytes(texts_.emplace_back(text));
  }

  std::vector<Value> AnyRow(const Schema& schema) {
    std::vector<Value> row;
    row.reserve(schema.columns.size());
    for (const Column& column : schema.columns) row.push_back(AnyValue(column));
    return row;
  }

 private:
  std::mt19937_64 random_;
  std::deque<std::string> texts_;
};

}  // namespace coldbase::format

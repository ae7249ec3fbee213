// A SQL table as an adapter describes it to this layer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cells/options.h"
#include "table/schema/logical_schema.h"
#include "table/schema/server_services.h"

namespace coldbase::table {

enum class LayoutKind : std::uint8_t { kPacked, kCells };

inline constexpr std::uint32_t kNoKey = UINT32_MAX;

// What the logical schema leaves out about a column, because it holds for one server only.
struct FieldSpec {
  std::size_t offset = 0;  // In the record.
  std::size_t null_offset = 0;
  Byte null_bit = 0;  // Zero for NOT NULL.
  std::shared_ptr<const Charset> charset;
  cells::Options options;
};

// It holds no pointer into the server's structures, so all threads may share it.
struct TableSpec {
  LogicalSchema schema;
  std::vector<FieldSpec> fields;  // One for each column of the schema.
  std::string default_record;     // A record with every column's default.
  std::size_t null_bytes = 0;     // How many bytes at the start of a record hold NULL bits.
  LayoutKind layout = LayoutKind::kPacked;
  cells::Options options;
  std::optional<std::uint32_t> auto_increment;  // The number of that field.
  bool system_versioned = false;
  std::uint32_t last_timestamp_s = INT32_MAX;  // The greatest TIMESTAMP that the server takes.

  const Column& column(std::size_t field) const { return schema.columns[field]; }
  // Empty if the option was not given.
  std::string Option(const std::string& name) const {
    return options.contains(name) ? options.at(name) : "";
  }
  // The number of the key by which the rows are ordered, or kNoKey.
  std::uint32_t primary_key() const {
    for (std::uint32_t key = 0; key < schema.keys.size(); ++key) {
      if (schema.keys[key].primary) return key;
    }
    return kNoKey;
  }
  // The most characters that a value of the column takes.
  std::uint64_t MaxCharacters(std::size_t field) const {
    // A TEXT column limits only its bytes, so it holds the most characters when all are short.
    const Charset::Traits& charset = fields[field].charset->traits();
    const bool limits_bytes = column(field).encoding == Encoding::kBlob;
    return column(field).length / (limits_bytes ? charset.min_bytes : charset.max_bytes);
  }
};

}  // namespace coldbase::table

// The smallest adapter: it describes a table and builds its records, with no SQL server.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "table/codec/record_bytes.h"
#include "table/schema/table_spec.h"

namespace coldbase::table {

// ASCII, compared without regard to case.
class AsciiCharset final : public Charset, public Collator {
 public:
  AsciiCharset() : Charset({.pad_pattern = 0x2020202020202020}) {}

  std::size_t PrefixBytes(std::string_view /*text*/, std::size_t characters) const override {
    return characters;
  }
  bool Fits(std::string_view text, std::size_t characters) const override {
    return text.size() <= characters;
  }
  bool ToUtf8(std::string_view text, std::string& out) const override {
    out = text;
    return true;
  }
  bool FromUtf8(std::string_view text, std::string& out) const override {
    return ToUtf8(text, out);
  }
  Result<std::shared_ptr<const Collator>> NewCollator(
      std::size_t /*padded_characters*/) const override {
    return std::make_shared<const AsciiCharset>();
  }

  void AppendSortValue(std::string& out, std::string_view text) const override {
    out += Lower(text);
  }
  std::uint64_t fingerprint() const override { return 1; }
};

class TestHost final : public Host {
 public:
  std::string ReadText(std::uint32_t /*field*/, const Byte* /*record*/) override { return {}; }
  bool WriteText(std::uint32_t /*field*/, std::string_view /*text*/, Byte* /*record*/) override {
    return false;
  }
  bool IsKilled() override { return false; }
};

// Lays the column out at the end of the record, whose first byte holds the NULL bits.
inline void AddColumn(TableSpec& spec, Column column) {
  if (spec.default_record.empty()) spec.default_record.resize(spec.null_bytes = 1);
  spec.fields.push_back(
      {.offset = spec.default_record.size(),
       .null_bit = static_cast<Byte>(column.nullable ? 1 << spec.fields.size() : 0),
       .charset = std::make_shared<AsciiCharset>()});
  spec.default_record.append(column.record_bytes, '\0');
  spec.schema.columns.push_back(std::move(column));
}

inline Column IntColumn(std::string name) {
  return {.name = std::move(name), .record_bytes = 4, .length = 11, .is_signed = true};
}

inline constexpr std::uint32_t kId = 0;
inline constexpr std::uint32_t kName = 1;
inline constexpr std::uint32_t kNameBytes = 10;

// (id INT, name VARCHAR(10) NULL), with PRIMARY KEY (id) and UNIQUE (name) if `keyed`.
inline TableSpec People(bool keyed = true) {
  TableSpec spec;
  AddColumn(spec, IntColumn("id"));
  AddColumn(spec, {.name = "name",
                   .type = SqlType::kVarchar,
                   .encoding = Encoding::kCounted,
                   .record_bytes = kNameBytes + 1,
                   .length = kNameBytes,
                   .nullable = true,
                   .charset = "ascii",
                   .collation = "ascii_general_ci"});
  if (keyed) {
    spec.schema.keys = {{.name = "PRIMARY", .primary = true, .unique = true, .parts = {{kId, 4}}},
                        {.name = "name", .unique = true, .parts = {{kName, kNameBytes}}}};
  }
  return spec;
}

// A record of such a table. A null name is NULL.
inline std::vector<Byte> Person(const TableSpec& spec, std::int32_t id, const char* name) {
  std::vector<Byte> record(spec.default_record.begin(), spec.default_record.end());
  StoreLittle(&record[spec.fields[kId].offset], static_cast<std::uint32_t>(id), 4);
  if (name == nullptr) {
    record[0] |= spec.fields[kName].null_bit;
  } else {
    const std::string_view text = name;
    record[spec.fields[kName].offset] = text.size();
    std::ranges::copy(text, &record[spec.fields[kName].offset + 1]);
  }
  return record;
}

// "7 Ann", or "7 NULL".
inline std::string ShowPerson(const TableSpec& spec, const std::vector<Byte>& record) {
  const Byte* const name = &record[spec.fields[kName].offset];
  const bool null = (record[0] & spec.fields[kName].null_bit) != 0;
  return std::to_string(LoadWord<std::int32_t>(&record[spec.fields[kId].offset])) + ' ' +
         std::string(null ? "NULL" : ViewOf(name + 1, *name));
}

}  // namespace coldbase::table

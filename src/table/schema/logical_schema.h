// The logical schema of a SQL table: its columns, types, collations and keys.
//
// The catalog stores it with every table, so that rows can be read without a SQL server. An adapter
// fills it in from its server's own description. docs/format.md lists the stored members.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace coldbase::table {

// The numbers are those of the MySQL protocol, which MariaDB shares. They are stored.
enum class SqlType : std::uint8_t {
  kTinyInt = 1,
  kSmallInt = 2,
  kInt = 3,
  kFloat = 4,
  kDouble = 5,
  kOldTimestamp = 7,  // The "old" types are those of tables made with mysql56_temporal_format=OFF.
  kBigInt = 8,
  kMediumInt = 9,
  kOldDate = 10,
  kOldTime = 11,
  kOldDatetime = 12,
  kYear = 13,
  kDate = 14,
  kVarchar = 15,
  kBit = 16,
  kTimestamp = 17,
  kDatetime = 18,
  kTime = 19,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kTinyBlob = 249,
  kMediumBlob = 250,
  kLongBlob = 251,
  kBlob = 252,
  kChar = 254,  // Also BINARY, and the types that a plugin adds, such as UUID.
  kGeometry = 255,
};

// How the server's record holds a value, which decides how the value is stored. See docs/types.md.
enum class Encoding : std::uint8_t {
  kLittleEndian,  // An integer. A signed one is stored with its sign bit flipped.
  kBigEndian,     // Up to 8 bytes that compare bytewise, stored as an integer.
  kFloat,         // IEEE 754, of 4 or 8 bytes, stored as an integer of the same order.
  kFixed,         // More than 8 bytes that compare bytewise.
  kPadded,        // A string, and then padding, which is not stored.
  kCounted,       // A length, and then a string.
  kBlob,          // A length, and then a pointer to a string.
};

struct Column {
  std::string name;
  SqlType type = SqlType::kInt;
  std::string type_name;  // As the server spells it, without a length: "int", "uuid".
  Encoding encoding = Encoding::kLittleEndian;
  std::uint32_t record_bytes = 0;  // What a value takes in the server's record.
  // The most bytes of a string, the bits of a BIT, and the display width of other types.
  std::uint64_t length = 0;
  std::uint32_t precision = 0;  // Of a DECIMAL.
  std::uint32_t scale = 0;      // Digits after the point, of a number or of a time's seconds.
  bool nullable = false;
  bool is_signed = false;
  bool zerofill = false;
  bool is_virtual = false;  // Computed when it is read, so it is not in the primary index.
  bool compressed = false;  // The server compresses each value itself.
  bool hidden = false;      // SELECT * leaves it out.
  std::string charset;      // "binary" for byte strings. Empty for numbers and times.
  std::string collation;
  std::vector<std::string> members;  // Of an ENUM or a SET, in UTF-8.

  bool is_string() const { return encoding >= Encoding::kPadded; }
  bool is_integer() const {
    return type == SqlType::kTinyInt || type == SqlType::kSmallInt || type == SqlType::kMediumInt ||
           type == SqlType::kInt || type == SqlType::kBigInt;
  }
  bool is_temporal() const {
    return type == SqlType::kDate || type == SqlType::kTime || type == SqlType::kDatetime ||
           type == SqlType::kTimestamp;
  }
  bool is_old_temporal() const {
    return type == SqlType::kOldDate || type == SqlType::kOldTime ||
           type == SqlType::kOldDatetime || type == SqlType::kOldTimestamp;
  }
  // UUID, INET4 and INET6. They claim to be CHAR, and only the server knows their text.
  bool is_plugin_type() const { return type == SqlType::kChar && !is_string(); }

  static auto Fields(auto& self) {
    return std::tie(self.name, self.type, self.type_name, self.encoding, self.record_bytes,
                    self.length, self.precision, self.scale, self.nullable, self.is_signed,
                    self.zerofill, self.is_virtual, self.compressed, self.hidden, self.charset,
                    self.collation, self.members);
  }
};

struct KeyPart {
  std::uint32_t field = 0;  // The column's number in the schema.
  std::uint32_t bytes = 0;  // Fewer than the column has, if only a prefix is indexed.
  bool descending = false;

  static auto Fields(auto& self) { return std::tie(self.field, self.bytes, self.descending); }
};

struct Key {
  std::string name;
  bool primary = false;
  bool unique = false;
  // The key is too long to index, so its one part is a hash, and the server keeps it unique.
  bool hashed = false;
  std::vector<KeyPart> parts;

  static auto Fields(auto& self) {
    return std::tie(self.name, self.primary, self.unique, self.hashed, self.parts);
  }
};

// Both lists are in the server's order. To tell the two kinds of column apart, this layer calls a
// position in `columns` a field, and a position in an index's entries a column.
struct LogicalSchema {
  std::vector<Column> columns;
  std::vector<Key> keys;

  static auto Fields(auto& self) { return std::tie(self.columns, self.keys); }
};

}  // namespace coldbase::table

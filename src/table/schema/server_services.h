// What this layer needs from the SQL server. Each adapter implements these interfaces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::table {

// A byte of the server's record and key buffers.
using Byte = unsigned char;

// Turns text into sort values: bytes that compare as InnoDB compares the text. Thread-safe.
class Collator {
 public:
  virtual ~Collator() = default;

  // A CHAR is given without its padding.
  virtual void AppendSortValue(std::string& out, std::string_view text) const = 0;
  // Changes if an upgrade of the server changes the weights of a sample of characters.
  virtual std::uint64_t fingerprint() const = 0;
};

// A character set, with one of its collations. Thread-safe.
class Charset {
 public:
  struct Traits {
    std::uint32_t min_bytes = 1;  // Of one character.
    std::uint32_t max_bytes = 1;
    bool has_ascii = true;          // ASCII text is valid as it is.
    bool sorts_by_code = false;     // It is a _bin collation, or the binary character set.
    bool pads = true;               // Comparisons ignore trailing spaces.
    std::uint64_t pad_pattern = 0;  // The character that fills a CHAR, repeated.
  };

  explicit Charset(const Traits& traits) : traits_(traits) {}
  virtual ~Charset() = default;

  const Traits& traits() const { return traits_; }

  // How many bytes the first `characters` characters take.
  virtual std::size_t PrefixBytes(std::string_view text, std::size_t characters) const = 0;
  // Whether the text is well formed, and has at most this many characters.
  virtual bool Fits(std::string_view text, std::size_t characters) const = 0;
  // Both return false if a character is damaged or has no equal on the other side.
  virtual bool ToUtf8(std::string_view text, std::string& out) const = 0;
  virtual bool FromUtf8(std::string_view text, std::string& out) const = 0;
  // `padded_characters` is the length of a CHAR, and zero for VARCHAR and TEXT. Fails with
  // kUnsupported if no sort value can follow InnoDB's comparison.
  virtual Result<std::shared_ptr<const Collator>> NewCollator(
      std::size_t padded_characters) const = 0;

 private:
  const Traits traits_;
};

// The server's side of one open table. For one thread at a time.
class Host {
 public:
  virtual ~Host() = default;

  // The value as a client would get it. It must not be NULL. These two serve the types whose text
  // only the server knows: plugin types, and columns that it compresses.
  virtual std::string ReadText(std::uint32_t field, const Byte* record) = 0;
  // Returns false if the text is no value of the column.
  virtual bool WriteText(std::uint32_t field, std::string_view text, Byte* record) = 0;
  // Whether the statement has been told to stop.
  virtual bool IsKilled() = 0;
};

}  // namespace coldbase::table

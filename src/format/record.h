// Structs as bytes. A struct takes part by listing its stored members, in order:
//
//   static auto Fields(auto& self) { return std::tie(self.id, self.name); }
//
// Members may be added at the end of a list: older bytes leave them at their defaults. Bytes with
// more members than the list has are rejected, so that nothing is ever half understood.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "format/compression.h"
#include "format/envelope.h"
#include "format/schema.h"
#include "format/words.h"

namespace coldbase::format {

template <typename T>
concept Record = requires(T& record) { T::Fields(record); };

class RecordWriter {
 public:
  std::string& bytes() { return out_; }

  void Put(std::unsigned_integral auto number) { AppendVarint(out_, number); }
  void Put(std::int64_t number) { AppendVarint(out_, Zigzag(static_cast<std::uint64_t>(number))); }
  template <typename T>
    requires std::is_enum_v<T>
  void Put(T choice) {
    Put(static_cast<std::underlying_type_t<T>>(choice));
  }
  void Put(const std::string& text) { AppendSized(out_, text); }
  void Put(const Schema& schema) { AppendSchema(out_, schema); }

  template <typename T>
  void Put(const std::vector<T>& items) {
    Put(items.size());
    for (const T& item : items) Put(item);
  }
  template <typename T>
  void Put(const std::optional<T>& item) {
    Put(item.has_value());
    if (item) Put(*item);
  }
  template <typename T>
  void Put(const std::shared_ptr<const T>& item) {
    Put(item != nullptr);
    if (item) Put(*item);
  }
  template <typename... T>
  void Put(const std::variant<T...>& choice) {
    Put(choice.index());
    std::visit([this](const auto& item) { Put(item); }, choice);
  }
  template <Record T>
  void Put(const T& record) {
    Put(std::tuple_size_v<decltype(T::Fields(record))>);
    std::apply([this](const auto&... member) { (Put(member), ...); }, T::Fields(record));
  }

 private:
  std::string out_;
};

class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : in_(bytes) {}

  bool Finished() const { return in_.Finished(); }

  template <std::unsigned_integral T>
  void Get(T& number) {
    const std::uint64_t wide = in_.Varint();
    if (wide > std::numeric_limits<T>::max()) in_.Reject();
    number = static_cast<T>(wide);
  }
  void Get(std::int64_t& number) { number = static_cast<std::int64_t>(Unzigzag(in_.Varint())); }
  template <typename T>
    requires std::is_enum_v<T>
  void Get(T& choice) {
    std::underlying_type_t<T> number = 0;
    Get(number);
    choice = static_cast<T>(number);
  }
  void Get(std::string& text) { text = in_.Sized(); }
  void Get(Schema& schema) { schema = ReadSchema(in_); }

  template <typename T>
  void Get(std::vector<T>& items) {
    for (std::size_t left = in_.Count(); left > 0 && in_.ok(); --left) Get(items.emplace_back());
  }
  template <typename T>
  void Get(std::optional<T>& item) {
    bool present = false;
    Get(present);
    if (present) Get(item.emplace());
  }
  template <typename T>
  void Get(std::shared_ptr<const T>& item) {
    std::optional<T> stored;
    Get(stored);
    if (stored) item = std::make_shared<const T>(std::move(*stored));
  }
  template <typename... T>
  void Get(std::variant<T...>& choice) {
    const std::uint64_t wanted = in_.Varint();
    std::uint64_t index = 0;
    if (!((index++ == wanted && (Get(choice.template emplace<T>()), true)) || ...)) in_.Reject();
  }
  template <Record T>
  void Get(T& record) {
    std::uint64_t left = in_.Varint();
    const auto get_if_stored = [&](auto& member) {
      if (left == 0) return;
      --left;
      Get(member);
    };
    std::apply([&](auto&... member) { (get_if_stored(member), ...); }, T::Fields(record));
    if (left != 0) in_.Reject();
  }

 private:
  ByteReader in_;
};

// The record, compressed and in its envelope.
template <Record T>
std::string SealRecord(Kind kind, std::string_view address, const T& record) {
  RecordWriter writer;
  writer.Put(record);
  std::string payload;
  AppendCompressed(payload, writer.bytes());
  return Seal(kind, address, payload);
}

template <Record T>
Result<T> UnsealRecord(Kind kind, std::string_view address, std::string_view sealed) {
  CB_ASSIGN(const std::string_view payload, Unseal(kind, address, sealed));
  const Result<std::string> bytes = Decompress(payload);
  if (!bytes) return Fail(bytes.error());
  RecordReader reader(*bytes);
  T record;
  reader.Get(record);
  if (reader.Finished()) return record;
  // The checksum held, so these are the bytes that were written.
  return Fail(ErrorCode::kUnsupported,
              "it holds a record that this version does not know; upgrade Coldbase");
}

}  // namespace coldbase::format

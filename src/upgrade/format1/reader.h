// Decodes the records of format 1. A record there is a count of members and then the members, and a
// reader must know every one of them.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "format/record.h"

namespace coldbase::upgrade::format1 {

class Reader {
 public:
  explicit Reader(std::string_view bytes) : in_(bytes) {}

  bool Finished() const { return in_.Finished(); }

  template <std::unsigned_integral T>
  void Get(T& number) {
    const std::uint64_t wide = in_.Varint();
    if (wide > std::numeric_limits<T>::max()) in_.Reject();
    number = static_cast<T>(wide);
  }
  void Get(std::int64_t& number) {
    number = static_cast<std::int64_t>(format::Unzigzag(in_.Varint()));
  }
  void Get(std::string& text) { text = in_.Sized(); }
  void Get(format::Schema& schema) { schema = format::ReadSchema(in_); }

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
  template <typename... T>
  void Get(std::variant<T...>& choice) {
    const std::uint64_t wanted = in_.Varint();
    std::uint64_t index = 0;
    if (!((index++ == wanted && (Get(choice.template emplace<T>()), true)) || ...)) in_.Reject();
  }
  template <format::Record T>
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

template <format::Record T>
Result<T> Decode(std::string_view bytes) {
  Reader reader(bytes);
  T record;
  reader.Get(record);
  if (!reader.Finished()) return Fail(ErrorCode::kCorrupt, "malformed record of format 1");
  return record;
}

// Returns nullopt if the envelope is intact and belongs to a later format.
template <format::Record T>
Result<std::optional<T>> Unseal(format::Kind kind, std::string_view address,
                                std::string_view sealed) {
  CB_ASSIGN(const format::Envelope envelope, format::UnsealAnyVersion(kind, address, sealed));
  if (envelope.version != 1) return std::nullopt;
  CB_ASSIGN(const std::string bytes, format::Decompress(envelope.payload));
  CB_ASSIGN(T record, Decode<T>(bytes));
  return record;
}

}  // namespace coldbase::upgrade::format1

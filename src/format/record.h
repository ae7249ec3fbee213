// Encodes structs as bytes, in a way that lets two releases share a store.
//
// A struct takes part by listing its stored members, in order:
//
//   static auto Fields(auto& self) { return std::tie(self.id, self.name); }
//
// A later release may add members at the end of the list, and nowhere else. A reader leaves members
// that the bytes lack at their defaults, and skips members that it does not know.
//
// An older release also drops the members that it skipped whenever it writes the record again, as
// it does in every checkpoint. So a new member is optional only if its default is always a correct
// value, and if replaying the journal never depends on it. Any other change needs a required
// feature. The struct names each feature, and says whether this value uses it:
//
//   static auto Features(const auto& self) {
//     return std::array{format::Feature{"encrypted-runs", self.key_id != 0}};
//   }
//
// The names in use are stored with the record, and a reader refuses a record with a name that its
// own struct does not list. A new alternative of a variant is always refused by an older reader. It
// should declare a feature too, so that the refusal can name it.
#pragma once

#include <algorithm>
#include <array>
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

struct Feature {
  std::string_view name;  // Stored, and shown to the operator of an older release.
  bool used = false;
};

// The required features that this release knows for the record's type.
template <Record T>
auto FeaturesOf(const T& record) {
  if constexpr (requires { T::Features(record); }) {
    return T::Features(record);
  } else {
    return std::array<Feature, 0>();
  }
}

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
    // Most headers take one byte, so that byte is set aside and only a long record has to move.
    const std::size_t header_at = out_.size();
    out_.push_back('\0');
    const bool has_features = PutFeatures(FeaturesOf(record));
    std::apply([this](const auto&... member) { (Put(member), ...); }, T::Fields(record));
    std::string header;
    AppendVarint(header, 2 * (out_.size() - header_at - 1) + (has_features ? 1 : 0));
    out_.replace(header_at, 1, header);
  }

 private:
  // Writes nothing, and returns false, if no feature is used.
  bool PutFeatures(const auto& features) {
    const auto used = static_cast<std::size_t>(std::ranges::count(features, true, &Feature::used));
    if (used == 0) return false;
    Put(used);
    for (const Feature& feature : features) {
      if (feature.used) AppendSized(out_, feature.name);
    }
    return true;
  }

  std::string out_;
};

class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : in_(bytes) {}

  // Whether every Get succeeded, and no bytes are left.
  bool Finished() const { return in_.Finished(); }
  // As Finished, with an error for the operator. The error is kUnsupported and not kCorrupt,
  // because records are kept under a checksum: these are the bytes that some release wrote.
  Status Finish() const {
    if (Finished()) return {};
    const std::string cause = unknown_feature_.empty()
                                  ? "it holds a record that this version of Coldbase does not know"
                                  : "it requires the feature \"" + unknown_feature_ +
                                        "\", which this version of Coldbase lacks";
    return Fail(ErrorCode::kUnsupported, cause + "; upgrade Coldbase to the release that wrote it");
  }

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
    if (((index++ == wanted && (Get(choice.template emplace<T>()), true)) || ...)) return;
    // The alternative is unknown. Its required feature, if it has one, gives the error a name.
    if ((in_.Varint() & 1) != 0) CheckFeatures(std::array<Feature, 0>());
    in_.Reject();
  }
  template <Record T>
  void Get(T& record) {
    const std::uint64_t header = in_.Varint();
    const std::string_view body = in_.Bytes(header / 2);
    const ByteReader after_record = std::exchange(in_, ByteReader(body));
    if ((header & 1) != 0) CheckFeatures(FeaturesOf(record));
    const auto get_if_stored = [this](auto& member) {
      if (!in_.rest().empty()) Get(member);
    };
    std::apply([&](auto&... member) { (get_if_stored(member), ...); }, T::Fields(record));
    // What is left of the body are the optional members of a later release.
    if (in_.ok()) in_ = after_record;
  }

 private:
  void CheckFeatures(const auto& known) {
    for (std::size_t left = in_.Count(); left > 0 && in_.ok(); --left) {
      const std::string_view name = in_.Sized();
      if (std::ranges::find(known, name, &Feature::name) != known.end()) continue;
      unknown_feature_ = name;
      in_.Reject();
    }
  }

  ByteReader in_;
  std::string unknown_feature_;
};

// The bytes of one record, uncompressed and without an envelope.
template <Record T>
std::string EncodeRecord(const T& record) {
  RecordWriter writer;
  writer.Put(record);
  return std::move(writer.bytes());
}

template <Record T>
Result<T> DecodeRecord(std::string_view bytes) {
  RecordReader reader(bytes);
  T record;
  reader.Get(record);
  CB_TRY(reader.Finish());
  return record;
}

// The record, compressed and in its envelope.
template <Record T>
std::string SealRecord(Kind kind, std::string_view address, const T& record) {
  std::string payload;
  AppendCompressed(payload, EncodeRecord(record));
  return Seal(kind, address, payload);
}

template <Record T>
Result<T> UnsealRecord(Kind kind, std::string_view address, std::string_view sealed) {
  CB_ASSIGN(const std::string_view payload, Unseal(kind, address, sealed));
  const Result<std::string> bytes = Decompress(payload);
  if (!bytes) return Fail(bytes.error());
  return DecodeRecord<T>(*bytes);
}

}  // namespace coldbase::format

#include "cells/object.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "cells/options.h"
#include "cells/row_key.h"

namespace coldbase::cells {
namespace {

using Json = nlohmann::json;

// Parses a JSON object whose values are scalars, and fails on anything else. Numbers keep their
// digits.
class FlatObject final : public Json::json_sax_t {
 public:
  bool start_object(std::size_t /*size*/) override { return !std::exchange(inside_, true); }
  bool end_object() override { return true; }
  bool key(std::string& name) override {
    name_ = std::move(name);
    return true;
  }
  bool null() override {
    members.erase(name_);
    return inside_;
  }
  bool string(std::string& text) override { return AddMember(std::move(text)); }
  bool boolean(bool value) override { return AddMember(fmt::to_string(value)); }
  bool number_integer(std::int64_t number) override { return AddMember(std::to_string(number)); }
  bool number_unsigned(std::uint64_t number) override { return AddMember(std::to_string(number)); }
  bool number_float(double /*number*/, const std::string& digits) override {
    return AddMember(digits);
  }
  bool binary(Json::binary_t& /*bytes*/) override { return false; }
  bool start_array(std::size_t /*size*/) override { return false; }
  bool end_array() override { return false; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

  Members members;

 private:
  bool AddMember(std::string value) {
    members[name_] = std::move(value);
    return inside_;
  }

  bool inside_ = false;
  std::string name_;
};

Result<std::string> FromJsonText(const Slot& slot, const std::string& text, bool binary) {
  if (!binary) return text;
  std::string bytes;
  for (const char* pair = text.data(); pair + 2 <= text.data() + text.size(); pair += 2) {
    std::uint8_t byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) break;
    bytes.push_back(static_cast<char>(byte));
  }
  if (2 * bytes.size() == text.size()) return bytes;
  return Invalid(fmt::format("{} in column `{}` is mapped as binary, so it must be hexadecimal",
                             Quoted(text), slot.column));
}

Status AppendJsonText(std::string& out, const Slot& slot, std::string_view bytes, bool binary) {
  try {
    out += Json(binary ? Hex(bytes) : std::string(bytes)).dump();
    return {};
  } catch (const Json::type_error&) {
    return Invalid(fmt::format("{} for column `{}` is not UTF-8; map it with #s:b or #b:b",
                               Quoted(bytes), slot.column));
  }
}

}  // namespace

bool IsMember(const Design& design, const Slot& slot, std::string_view family,
              std::string_view qualifier) {
  if (family != slot.family || !qualifier.starts_with(slot.qualifier) ||
      qualifier == kMarkerQualifier)
    return false;
  return std::ranges::none_of(design.slots, [&](const Slot& other) {
    return other.role == Role::kCell && other.qualifier == qualifier && other.family == family;
  });
}

Members MembersAmong(const Design& design, const Slot& slot, std::span<const hbase::Cell> cells) {
  Members members;
  for (const hbase::Cell& cell : cells) {
    if (IsMember(design, slot, cell.family, cell.qualifier))
      members.emplace_hint(members.end(), cell.qualifier, cell.value);
  }
  return members;
}

Result<Members> ReadObject(const Design& design, const Slot& slot, std::string_view json) {
  FlatObject object;
  if (!Json::sax_parse(json, &object)) {
    return Invalid(
        fmt::format("column `{}` takes a JSON object with no object or array inside it, not {}",
                    slot.column, Quoted(json)));
  }
  Members members;
  for (const auto& [name, value] : object.members) {
    CB_ASSIGN(std::string qualifier, FromJsonText(slot, name, slot.binary_names));
    if (design.hide_prefix) qualifier.insert(0, slot.qualifier);
    if (!IsMember(design, slot, slot.family, qualifier)) {
      return Invalid(
          fmt::format("column `{}` cannot have the name {}: its names begin with '{}', and are no "
                      "other column's",
                      slot.column, Quoted(name), slot.qualifier));
    }
    CB_ASSIGN(members[qualifier], FromJsonText(slot, value, slot.binary));
  }
  return members;
}

Result<std::string> WriteObject(const Design& design, const Slot& slot, const Members& members) {
  std::string json = "{";
  for (const auto& [qualifier, value] : members) {
    if (json.size() > 1) json += ", ";
    CB_TRY(AppendJsonText(
        json, slot,
        std::string_view(qualifier).substr(design.hide_prefix ? slot.qualifier.size() : 0),
        slot.binary_names));
    json += ": ";
    CB_TRY(AppendJsonText(json, slot, value, slot.binary));
  }
  return json + "}";
}

}  // namespace coldbase::cells

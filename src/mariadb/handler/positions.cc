// The bytes by which the server remembers a row, to read it again.
#include <algorithm>
#include <cstring>

#include "format/key.h"
#include "mariadb/codec/record_bytes.h"
#include "mariadb/handler/handler.h"

namespace coldbase::mariadb {
namespace {

constexpr std::size_t kPositionSizeBytes = 2;
constexpr uint kLongestPosition = 4096;

}  // namespace

uint Handler::PositionBytes() const {
  const TableLayout& layout = *opened_->layout;
  if (table_share->primary_key != MAX_KEY)
    return table->key_info[table_share->primary_key].key_length;
  if (layout.has_hidden_key()) return sizeof row_id_;
  // A mapped table without a PRIMARY KEY keeps its entry's key. Any byte of that may be escaped.
  std::uint64_t bytes = kPositionSizeBytes;
  for (std::uint32_t field = 0; field < layout.fields.size(); ++field) {
    if (layout.IsInMappedKey(field))
      bytes += 4 * std::max<std::uint64_t>(table->field[field]->char_length(), 20) +
               2 * layout.design()->separator.size() + 1;
  }
  return std::min<std::uint64_t>(bytes, kLongestPosition);
}

void Handler::position(const uchar* record) {
  if (opened_->layout->has_hidden_key()) {
    mi_int8store(ref, row_id_);
  } else if (table_share->primary_key == MAX_KEY) {
    std::memset(ref, 0, ref_length);
    const int error = Run([&](Session& /*session*/) -> Status {
      CB_ASSIGN(const std::string key, opened_->old_encoder.MappedKeyOf(record));
      if (kPositionSizeBytes + key.size() > ref_length) {
        return Fail(
            ErrorCode::kUnsupported,
            "a row key this long is not supported in this statement; declare a PRIMARY KEY");
      }
      mi_int2store(ref, key.size());
      std::ranges::copy(key, ref + kPositionSizeBytes);
      return {};
    });
    if (error != 0) print_error(error, 0);
  } else {
    key_copy(ref, record, &table->key_info[table_share->primary_key], ref_length, true);
  }
}

void Handler::EncodePosition(std::string& key, const uchar* position) const {
  const TableLayout& layout = *opened_->layout;
  if (layout.has_hidden_key()) {
    key.clear();
    format::AppendKeyPart(key, layout.definition.indexes.front().schema, 0,
                          format::Value::Integer(mi_uint8korr(position)));
  } else if (table_share->primary_key == MAX_KEY) {
    key = ViewOf(position + kPositionSizeBytes, mi_uint2korr(position));
  } else {
    EncodeSearchKey(key, *table, layout, 0, position, layout.indexes.front().parts.size());
  }
}

int Handler::cmp_ref(const uchar* left, const uchar* right) {
  const Result<int> order = Guarded([&]() -> Result<int> {
    EncodePosition(key_, left);
    EncodePosition(other_key_, right);
    return key_.compare(other_key_);
  });
  if (!order) Raise(order.error(), "");
  return order.value_or(0);
}

}  // namespace coldbase::mariadb

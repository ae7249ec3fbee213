#include "table/cells/cell_codec.h"

#include <fmt/format.h>

namespace coldbase::table {

Result<CellCodec> CellCodec::For(const TableSpec& spec, std::uint32_t field,
                                 const cells::Slot& slot, bool mapped) {
  const Column& column = spec.column(field);
  if (column.is_plugin_type()) return CellCodec(spec, field, nullptr);
  std::unique_ptr<CellFormat> chosen = NewNumberCell(column, slot, mapped);
  if (!chosen) chosen = NewTemporalCell(column, slot, spec.last_timestamp_s);
  if (!chosen) chosen = NewStringCell(column, spec.fields[field].charset, slot, mapped);
  if (chosen) return CellCodec(spec, field, std::move(chosen));
  return Fail(ErrorCode::kUnsupported,
              fmt::format("column `{}` has an old format that LAYOUT=CELLS does not take; set "
                          "mysql56_temporal_format=ON",
                          column.name));
}

std::optional<format::Value> CellCodec::Read(Host& host, const Byte* record,
                                             std::string& scratch) const {
  const format::Value value = stored_.Read(record);
  if (value.null) return value;
  scratch.clear();
  std::optional<std::string_view> cell;
  if (!format_) {
    cell = scratch = host.ReadText(field_, record);
  } else if (compressed_) {
    const std::string text = host.ReadText(field_, record);
    cell = format_->ToCell(format::Value::Bytes(text), scratch);
    if (cell) cell = scratch = std::string(*cell);
  } else {
    cell = format_->ToCell(value, scratch);
  }
  if (!cell) return std::nullopt;
  return format::Value::Bytes(*cell);
}

bool CellCodec::Write(const format::Value& cell, Host& host, Byte* record,
                      std::string& scratch) const {
  if (cell.null) return stored_.Write(cell, record);
  if (!format_) return host.WriteText(field_, cell.bytes, record);
  scratch.clear();
  std::optional<format::Value> value = format_->FromCell(cell.bytes, scratch);
  if (!value) return false;
  if (compressed_ && !value->bytes.empty()) {
    // A COMPRESSED column's value starts with a header byte. Zero says that the rest is not
    // compressed.
    value->bytes = scratch = '\0' + std::string(value->bytes);
  } else if (stored_.borrows() && value->bytes.data() != scratch.data()) {
    value->bytes = scratch.assign(value->bytes);
  }
  return stored_.Write(*value, record);
}

}  // namespace coldbase::table

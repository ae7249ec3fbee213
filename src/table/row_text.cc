#include "table/row_text.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/utf8.h"
#include "format/record.h"
#include "table/cells/cell_format.h"
#include "table/cells/stored_design.h"
#include "table/stored_layout.h"

namespace coldbase::table {
namespace {

std::string HexLiteral(std::string_view bytes) { return bytes.empty() ? "" : "0x" + Hex(bytes); }

// By default a CELLS table stores each value as text, so its cell formats can print the values of
// any table.
std::unique_ptr<CellFormat> TextFormatOf(const Column& column) {
  if (auto number = NewNumberCell(column, {}, false)) return number;
  if (auto time = NewTemporalCell(column, {}, UINT32_MAX)) return time;
  return column.members.empty() ? nullptr : NewStringCell(column, nullptr, {}, false);
}

bool StoresUtf8(const Column& column, std::string_view bytes) {
  if (!column.is_string() || column.compressed || column.charset == "binary") return false;
  if (column.charset.starts_with("utf8")) return true;
  // ASCII bytes mean the same as in UTF-8 in every character set, apart from UCS-2, UTF-16, UTF-32
  // and 7-bit Swedish.
  const bool has_ascii =
      !column.charset.starts_with("utf") && column.charset != "ucs2" && column.charset != "swe7";
  return has_ascii && std::ranges::all_of(bytes, [](Byte byte) { return byte < 0x80; });
}

// Returns null for text and for plugin types, whose cells are UTF-8 as they are.
std::unique_ptr<CellFormat> CellFormatOf(const Column& column, const cells::Slot& slot,
                                         bool mapped) {
  if (column.is_plugin_type()) return nullptr;
  if (auto number = NewNumberCell(column, slot, mapped)) return number;
  if (auto time = NewTemporalCell(column, slot, UINT32_MAX)) return time;
  const bool is_text = column.members.empty() && column.charset != "binary";
  return is_text ? nullptr : NewStringCell(column, nullptr, slot, mapped);
}

class ColumnPrinter {
 public:
  // `design` is null unless it is a CELLS table.
  ColumnPrinter(const Column& column, std::uint32_t position, const cells::Design* design)
      : column_(column), position_(position), design_(design), text_(TextFormatOf(column)) {
    if (design != nullptr)
      cell_ = CellFormatOf(column, design->slots.at(position), design->mapped());
  }

  std::optional<std::string> Print(format::Row row) const {
    const format::Value& value = row[position_];
    if (value.null) return std::nullopt;
    return design_ == nullptr ? PrintValue(value) : PrintCell(value.bytes);
  }

 private:
  std::string PrintCell(std::string_view cell) const {
    std::string scratch;
    if (cell_) {
      if (const auto value = cell_->FromCell(cell, scratch)) return PrintValue(*value);
    } else if (!design_->mapped() && cell.starts_with(kVerbatim)) {
      return HexLiteral(cell.substr(1));
    }
    // Another program may have written a cell that is not a valid value of the column. Such a cell
    // is shown as it is.
    return DecodeUtf8(cell) ? std::string(cell) : HexLiteral(cell);
  }

  std::string PrintValue(const format::Value& value) const {
    std::string scratch;
    std::optional<std::string_view> text;
    if (text_) {
      text = text_->ToCell(value, scratch);
    } else if (StoresUtf8(column_, value.bytes)) {
      text = value.bytes;
    }
    if (text && DecodeUtf8(*text)) return std::string(*text);
    std::string bytes(value.bytes);
    if (column_.encoding < Encoding::kFixed)
      AppendFixed(bytes, value.integer, column_.record_bytes);
    // The zero bytes that fill a BINARY are not stored.
    if (column_.encoding == Encoding::kPadded && column_.charset == "binary")
      bytes.resize(column_.record_bytes);
    return HexLiteral(bytes);
  }

  const Column& column_;
  std::uint32_t position_;
  const cells::Design* design_;
  std::unique_ptr<CellFormat> text_;  // Null for strings, and for types with no known text.
  std::unique_ptr<CellFormat> cell_;
};

}  // namespace

Result<LogicalSchema> LogicalSchemaOf(const db::TableDefinition& definition) {
  if (!definition.logical_schema.empty())
    return format::DecodeRecord<LogicalSchema>(definition.logical_schema);
  return Fail(ErrorCode::kMissing,
              "an earlier release stored the table without its column types; read it once on a "
              "server, which adds them");
}

Status ReadRowsAsText(db::Database& database, const db::Table& stored,
                      const std::function<bool(TextRow)>& visit) {
  CB_ASSIGN(const LogicalSchema schema, LogicalSchemaOf(*stored.definition));
  CB_ASSIGN(const auto layout, format::DecodeRecord<StoredLayout>(stored.definition->layout));
  std::optional<cells::Design> design;
  if (stored.base() != nullptr) {
    CB_ASSIGN(design, DecodeDesign(*stored.base()));
  }
  std::vector<ColumnPrinter> printers;
  for (std::size_t field = 0; field < schema.columns.size(); ++field) {
    if (schema.columns[field].is_virtual) continue;
    const std::uint32_t position = layout.positions.at(field);
    printers.emplace_back(schema.columns[field], position, design ? &*design : nullptr);
  }

  CB_ASSIGN(const auto cursor,
            database.base_tables().OpenIndex(stored, 0, {}, db::Caching::kBypass));
  std::vector<format::Value> row;
  std::vector<std::optional<std::string>> texts(printers.size());
  CB_TRY(cursor->Seek(""));
  while (cursor->Valid()) {
    CB_TRY(cursor->ReadAll(row));
    for (std::size_t i = 0; i < printers.size(); ++i) texts[i] = printers[i].Print(row);
    if (!visit(texts)) break;
    CB_TRY(cursor->Next());
  }
  return {};
}

}  // namespace coldbase::table

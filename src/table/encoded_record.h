// The catalog keeps this layer's records as bytes that it does not interpret.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "format/record.h"

namespace coldbase::table {

template <typename Record>
std::string EncodeRecord(const Record& record) {
  format::RecordWriter writer;
  writer.Put(record);
  return std::move(writer.bytes());
}

// The bytes came under a checksum, so bytes that do not parse were written by a later version.
template <typename Record>
Result<Record> DecodeRecord(std::string_view bytes) {
  Record record;
  format::RecordReader reader(bytes);
  reader.Get(record);
  if (reader.Finished()) return record;
  return Fail(ErrorCode::kUnsupported,
              "this version cannot read the table's stored definition; upgrade Coldbase");
}

}  // namespace coldbase::table

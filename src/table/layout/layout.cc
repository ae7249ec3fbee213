#include "table/layout/layout.h"

#include <algorithm>

#include "base/bytes.h"
#include "format/key.h"

namespace coldbase::table {

Result<std::shared_ptr<const db::Table>> TableLocation::Resolve() const {
  const db::Snapshot state = database->Current();
  CB_TRY(state->Resolve(ref));
  return *state->tables.Find(ref.id);
}

void Layout::EncodeSearchKey(std::string& key, Host& /*host*/, std::uint32_t index,
                             KeyImage image) const {
  key.clear();
  std::string scratch;
  const std::vector<IndexPart>& parts = mapping_.indexes[index].parts;
  for (std::size_t i = 0; i < std::min(image.parts, parts.size()); ++i) {
    const std::optional<KeyPartCodec>& codec = parts[i].codec;
    if (!codec) break;  // The server does not know the hidden key.
    format::AppendKeyPart(key, mapping_.definition.indexes[index].schema, i,
                          codec->FromKey(image.bytes, scratch));
    image.bytes += codec->image_bytes();
  }
}

std::string Layout::EncodeBound(Host& host, std::uint32_t index,
                                const std::optional<KeyBound>& bound) const {
  std::string key;
  if (!bound) return key;
  EncodeSearchKey(key, host, index, bound->key);
  return bound->after ? PrefixEnd(key) : key;
}

Status ApplyChange(const db::TableRef& ref, db::Transaction& transaction, const RowChange& change) {
  if (change.before.empty()) {
    return transaction.Insert(ref, change.after, change.next_auto_increment,
                              change.may_defer_checks);
  }
  if (change.after.empty()) return transaction.Delete(ref, change.before);
  return transaction.Update(ref, change.before, change.after, change.next_auto_increment);
}

}  // namespace coldbase::table

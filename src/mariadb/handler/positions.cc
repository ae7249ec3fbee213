// The bytes by which the server remembers a row, to read it again.
#include "mariadb/handler/handler.h"

namespace coldbase::mariadb {

void Handler::position(const uchar* record) {
  if (table_share->primary_key != MAX_KEY) {
    key_copy(ref, record, &table->key_info[table_share->primary_key], ref_length, true);
    return;
  }
  const Status written = CatchExceptions(
      [&] { return handle_->WritePositionWithoutPrimaryKey(record, {ref, ref_length}); });
  if (!written) Raise(written.error(), Subject(*table_share));
}

int Handler::cmp_ref(const uchar* left, const uchar* right) {
  const Result<int> order =
      CatchExceptions([&]() -> Result<int> { return handle_->ComparePositions(left, right); });
  if (!order) Raise(order.error(), "");
  return order.value_or(0);
}

}  // namespace coldbase::mariadb

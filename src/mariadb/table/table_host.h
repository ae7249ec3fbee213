#pragma once

#include <string>

#include "mariadb/server.h"
#include "table/schema/server_services.h"

namespace coldbase::mariadb {

// The field's value in that record, as a client would get it. The value must not be NULL.
std::string TextOf(Field& field, const uchar* record);

// Serves the table layer from one of the server's open tables, which must outlive it.
class TableHost final : public table::Host {
 public:
  explicit TableHost(const TABLE& table) : table_(table) {}

  std::string ReadText(std::uint32_t field, const uchar* record) override;
  bool WriteText(std::uint32_t field, std::string_view text, uchar* record) override;
  bool IsKilled() override;

 private:
  const TABLE& table_;
};

}  // namespace coldbase::mariadb

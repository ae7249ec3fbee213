#pragma once

#include <memory>

#include "mariadb/server.h"
#include "table/schema/server_services.h"

namespace coldbase::mariadb {

std::shared_ptr<const table::Charset> NewServerCharset(const CHARSET_INFO& charset);

}  // namespace coldbase::mariadb

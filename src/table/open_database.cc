#include "table/open_database.h"

#include "table/cells/cell_store.h"

namespace coldbase::table {

Result<std::unique_ptr<db::Database>> OpenDatabase(const store::Location& location,
                                                   const db::Settings& settings,
                                                   const std::filesystem::path& local_file) {
  CB_ASSIGN(auto store, store::Open(location));
  std::optional<cells::Link> link = LinkTo(*store, settings);
  return db::Database::Open(std::move(store), settings, local_file,
                            link ? NewCellStore(std::move(*link)) : nullptr);
}

}  // namespace coldbase::table

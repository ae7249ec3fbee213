find_package(SQLite3 REQUIRED)

coldbase_library(store coldbase_base)
target_link_libraries(coldbase_store PRIVATE coldbase_hbase SQLite::SQLite3)

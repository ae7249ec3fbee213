find_package(SQLite3 REQUIRED)

coldbase_library(store coldbase_hbase)
target_link_libraries(coldbase_store PRIVATE SQLite::SQLite3)

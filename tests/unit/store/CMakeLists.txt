find_package(SQLite3 REQUIRED)

coldbase_test(store coldbase_store coldbase_hbase SQLite::SQLite3)

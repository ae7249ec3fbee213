find_package(OpenSSL 3 REQUIRED)

coldbase_library(table coldbase_cells coldbase_db)
target_link_libraries(coldbase_table PRIVATE OpenSSL::Crypto)

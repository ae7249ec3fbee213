find_package(pugixml REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

coldbase_library(import coldbase_cells coldbase_map coldbase_sql_client)
target_link_libraries(coldbase_import PRIVATE pugixml::pugixml PkgConfig::xxhash)

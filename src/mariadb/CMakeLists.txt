include(${PROJECT_SOURCE_DIR}/cmake/MariaDB.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.h)
add_library(ha_hbase MODULE ${sources})
coldbase_unite(ha_hbase)
target_link_libraries(ha_hbase PRIVATE coldbase_table coldbase_upgrade mariadb_server)
target_compile_definitions(ha_hbase PRIVATE COLDBASE_VERSION="${PROJECT_VERSION}")
# Never unloaded: threads of the server keep thread-local objects whose destructors are in here.
target_link_options(ha_hbase PRIVATE LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(ha_hbase PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugin)

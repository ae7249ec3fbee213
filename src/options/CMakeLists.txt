include(${PROJECT_SOURCE_DIR}/cmake/MariaDB.cmake)

# Debian ships mysys only as a part of the embedded server. The linker takes just what is used.
cmake_path(REPLACE_FILENAME MARIADB_SERVICES_LIBRARY libmariadbd.a OUTPUT_VARIABLE embedded_server)
set(MARIADB_MYSYS_LIBRARIES ""
  CACHE STRING "That server's mysys, if there is no libmariadbd.a beside its libmysqlservices.a")
if(MARIADB_MYSYS_LIBRARIES)
  set(mysys ${MARIADB_MYSYS_LIBRARIES})
elseif(EXISTS "${embedded_server}")
  set(mysys "${embedded_server}")
else()
  message(FATAL_ERROR "${embedded_server} is missing. Set MARIADB_MYSYS_LIBRARIES.")
endif()

pkg_check_modules(connector REQUIRED libmariadb)

coldbase_library(option_files coldbase_base)
target_include_directories(coldbase_option_files SYSTEM PRIVATE "${MARIADB_INCLUDE_DIR}"
  "${MARIADB_SOURCE_DIR}/include")
target_compile_definitions(coldbase_option_files PRIVATE
  DBUG_OFF COLDBASE_MARIADB=${mariadb_version})
# The embedded server has its own mysql_real_connect and the like. Naming the connector first keeps
# the linker from taking those.
target_link_libraries(coldbase_option_files PRIVATE ${connector_LINK_LIBRARIES} ${mysys})

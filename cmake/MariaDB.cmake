# `mariadb_server`: what a storage engine needs to compile and link against one MariaDB server.
# The defaults are the packages that scripts/build unpacks.
include_guard(GLOBAL)

if("$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(mariadb_cache "$ENV{HOME}/.cache/coldbase/mariadb")
else()
  set(mariadb_cache "$ENV{XDG_CACHE_HOME}/coldbase/mariadb")
endif()

set(MARIADB_SOURCE_DIR "${mariadb_cache}/source"
  CACHE PATH "MariaDB's source tree, of exactly the server's version")
set(MARIADB_INCLUDE_DIR "${mariadb_cache}/root/usr/include/mariadb/server"
  CACHE PATH "The folder with that server's my_config.h and mysql_version.h")
set(MARIADB_SERVICES_LIBRARY
  "${mariadb_cache}/root/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libmysqlservices.a"
  CACHE FILEPATH "That server's libmysqlservices.a")

foreach(needed "${MARIADB_SOURCE_DIR}/sql/handler.h" "${MARIADB_INCLUDE_DIR}/my_config.h"
    "${MARIADB_SERVICES_LIBRARY}")
  if(NOT EXISTS "${needed}")
    message(FATAL_ERROR "${needed} is missing. Run scripts/build, which downloads MariaDB, or set "
      "MARIADB_SOURCE_DIR, MARIADB_INCLUDE_DIR and MARIADB_SERVICES_LIBRARY.")
  endif()
endforeach()

file(STRINGS "${MARIADB_INCLUDE_DIR}/mysql_version.h" mariadb_version REGEX "define MYSQL_VERSION_ID")
string(REGEX MATCH "[0-9]+" mariadb_version "${mariadb_version}")
if(EXISTS "${MARIADB_SOURCE_DIR}/VERSION")
  file(STRINGS "${MARIADB_SOURCE_DIR}/VERSION" parts REGEX "^MYSQL_VERSION_(MAJOR|MINOR|PATCH)=")
  string(REGEX MATCHALL "[0-9]+" parts "${parts}")
  list(JOIN parts ") * 100 + " formula)
  math(EXPR source_version "((${formula}")
  if(NOT source_version EQUAL mariadb_version)
    message(FATAL_ERROR "${MARIADB_SOURCE_DIR} is MariaDB ${source_version}, and "
      "${MARIADB_INCLUDE_DIR} is ${mariadb_version}. Give both of the server's version.")
  endif()
endif()

# The server's own build generates this header, and no package ships it.
set(mariadb_generated "${PROJECT_BINARY_DIR}/mariadb-include")
configure_file("${MARIADB_SOURCE_DIR}/include/probes_mysql_nodtrace.h.in"
  "${mariadb_generated}/probes_mysql_nodtrace.h" COPYONLY)

add_library(mariadb_server INTERFACE)
target_include_directories(mariadb_server SYSTEM INTERFACE
  "${mariadb_generated}"
  "${MARIADB_INCLUDE_DIR}"
  "${MARIADB_SOURCE_DIR}/include"
  "${MARIADB_SOURCE_DIR}/sql"
  "${MARIADB_SOURCE_DIR}/wsrep-lib/include"
  "${MARIADB_SOURCE_DIR}/wsrep-lib/wsrep-API/v26")
# These change the layout of the server's classes, so they must be those of the packaged server.
target_compile_definitions(mariadb_server INTERFACE
  MYSQL_DYNAMIC_PLUGIN MYSQL_SERVER HAVE_CONFIG_H DBUG_OFF NDEBUG)
# Another version's headers may have older dates than the last build. This still rebuilds all.
target_compile_definitions(mariadb_server INTERFACE COLDBASE_MARIADB=${mariadb_version})
target_link_libraries(mariadb_server INTERFACE "${MARIADB_SERVICES_LIBRARY}")

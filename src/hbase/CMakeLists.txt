find_package(Protobuf REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_package(OpenSSL 3 REQUIRED)
# Not by pkg-config, whose flags for these change when CMake runs again, and so cause a rebuild.
find_library(KRB5_LIBRARY krb5 REQUIRED)
find_library(GSSAPI_LIBRARY gssapi_krb5 REQUIRED)

coldbase_messages(hbase proto/*.proto)

coldbase_library(hbase coldbase_base)
target_include_directories(coldbase_hbase SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
target_link_libraries(coldbase_hbase PRIVATE
  coldbase_hbase_proto OpenSSL::SSL ${GSSAPI_LIBRARY} ${KRB5_LIBRARY} anl)
target_compile_definitions(coldbase_hbase PRIVATE ASIO_NO_DEPRECATED)

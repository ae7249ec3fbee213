find_package(Protobuf REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_package(OpenSSL 3 REQUIRED)
# Not by pkg-config, whose flags for these change when CMake runs again, and so cause a rebuild.
find_library(KRB5_LIBRARY krb5 REQUIRED)
find_library(GSSAPI_LIBRARY gssapi_krb5 REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB protos CONFIGURE_DEPENDS proto/*.proto)
list(TRANSFORM protos REPLACE "^.*/(.*)\\.proto$" "${generated}/hbase/proto/\\1.pb" OUTPUT_VARIABLE stems)
list(TRANSFORM stems APPEND .cc OUTPUT_VARIABLE proto_sources)
list(TRANSFORM stems APPEND .h OUTPUT_VARIABLE proto_headers)
add_custom_command(
  OUTPUT ${proto_sources} ${proto_headers}
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR}/src --cpp_out=${generated} ${protos}
  DEPENDS ${protos}
  VERBATIM)

add_library(coldbase_hbase_proto STATIC ${proto_sources} ${proto_headers})
target_include_directories(coldbase_hbase_proto SYSTEM PUBLIC ${generated})
target_link_libraries(coldbase_hbase_proto PUBLIC protobuf::libprotobuf-lite)

coldbase_library(hbase coldbase_base)
target_include_directories(coldbase_hbase SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
target_link_libraries(coldbase_hbase PRIVATE
  coldbase_hbase_proto OpenSSL::SSL ${GSSAPI_LIBRARY} ${KRB5_LIBRARY} anl)
target_compile_definitions(coldbase_hbase PRIVATE ASIO_NO_DEPRECATED)

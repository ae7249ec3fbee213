find_package(Protobuf REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_program(THRIFT_COMPILER thrift REQUIRED)
find_library(THRIFT_LIBRARY thrift REQUIRED)

coldbase_messages(gateway filter/*.proto)

set(generated ${PROJECT_BINARY_DIR}/generated/gateway/thrift)
file(MAKE_DIRECTORY ${generated})
set(stubs ${generated}/Hbase.cpp ${generated}/Hbase.h
  ${generated}/gateway_types.cpp ${generated}/gateway_types.h)
add_custom_command(
  OUTPUT ${stubs}
  COMMAND ${THRIFT_COMPILER} --gen cpp:moveable_types,no_skeleton -out ${generated}
    ${CMAKE_CURRENT_SOURCE_DIR}/gateway.thrift
  DEPENDS gateway.thrift
  VERBATIM)
add_library(coldbase_gateway_thrift STATIC ${stubs})
target_include_directories(coldbase_gateway_thrift SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(coldbase_gateway_thrift PUBLIC ${THRIFT_LIBRARY})
# Thrift casts a client's byte to an enum, and then checks it. Without -fstrict-enums that is safe.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=.*undefined")
  target_compile_options(coldbase_gateway_thrift PUBLIC -fno-sanitize=enum)
endif()
# This is mostly clients that nothing calls. The code that runs for each cell is in the other file.
set_source_files_properties(${generated}/Hbase.cpp PROPERTIES COMPILE_OPTIONS -O1)

coldbase_library(gateway coldbase_hbase)
target_link_libraries(coldbase_gateway PRIVATE
  coldbase_asio coldbase_gateway_proto coldbase_gateway_thrift OpenSSL::SSL)

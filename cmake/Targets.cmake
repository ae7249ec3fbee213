add_library(coldbase_options INTERFACE)
target_include_directories(coldbase_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(coldbase_options INTERFACE
  -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  # GCC 12 reports overlaps that cannot happen in std::string concatenation.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# coldbase_unite(TARGET): compiles the sources of each subfolder as one file, which halves the time
# of a full build and of clang-tidy. So names in anonymous namespaces must differ within a folder.
function(coldbase_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${COLDBASE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# coldbase_library(NAME DEPENDENCY...): the current folder's sources as `coldbase_NAME`.
function(coldbase_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.h)
  add_library(coldbase_${name} STATIC ${sources})
  set_target_properties(coldbase_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(coldbase_${name} PUBLIC coldbase_options ${ARGN})
  coldbase_unite(coldbase_${name})
endfunction()

# coldbase_test(NAME DEPENDENCY...): the current folder's sources as the GoogleTest `NAME_test`.
function(coldbase_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
  target_link_libraries(${name}_test PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  # Test bodies gain nothing from optimisation, and compile in half the time without it.
  target_compile_options(${name}_test PRIVATE -O0)
  coldbase_unite(${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# coldbase_messages(NAME PATTERN): those .proto files as `coldbase_NAME_proto`.
function(coldbase_messages name pattern)
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  file(GLOB protos CONFIGURE_DEPENDS ${pattern})
  string(REPLACE ${PROJECT_SOURCE_DIR}/src ${generated} stems "${protos}")
  list(TRANSFORM stems REPLACE "proto$" pb.cc OUTPUT_VARIABLE sources)
  list(TRANSFORM stems REPLACE "proto$" pb.h OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR}/src --cpp_out=${generated} ${protos}
    DEPENDS ${protos}
    VERBATIM)
  add_library(coldbase_${name}_proto STATIC ${sources} ${headers})
  target_include_directories(coldbase_${name}_proto SYSTEM PUBLIC ${generated})
  target_link_libraries(coldbase_${name}_proto PUBLIC protobuf::libprotobuf-lite)
endfunction()

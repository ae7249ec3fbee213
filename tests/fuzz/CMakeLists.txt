file(GLOB targets CONFIGURE_DEPENDS *_targets.cc)
add_library(fuzz_targets STATIC ${targets})
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_targets PUBLIC coldbase_cells coldbase_db coldbase_gateway PRIVATE
  coldbase_gateway_proto coldbase_gateway_thrift coldbase_hbase_proto)
coldbase_unite(fuzz_targets)
if(NOT COLDBASE_LIBFUZZER)
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()

add_executable(fuzz_test seeded_test.cc)
target_link_libraries(fuzz_test PRIVATE fuzz_targets GTest::gtest_main)
target_compile_options(fuzz_test PRIVATE -O0)
add_test(NAME fuzz COMMAND fuzz_test)

# Every build compiles it, so that it is linted.
add_library(fuzzer_entry OBJECT fuzzer.cc)
target_link_libraries(fuzzer_entry PUBLIC fuzz_targets)
if(COLDBASE_LIBFUZZER)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_entry -fsanitize=fuzzer)
endif()

add_library(coldbase_options INTERFACE)
target_include_directories(coldbase_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(coldbase_options INTERFACE
  -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  # GCC 12 reports overlaps that cannot happen in std::string concatenation.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

# coldbase_library(NAME DEPENDENCY...): the current folder's sources as `coldbase_NAME`.
function(coldbase_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.h)
  add_library(coldbase_${name} STATIC ${sources})
  set_target_properties(coldbase_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(coldbase_${name} PUBLIC coldbase_options ${ARGN})
endfunction()

# coldbase_test(NAME DEPENDENCY...): the current folder's sources as the GoogleTest `NAME_test`.
function(coldbase_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
  target_link_libraries(${name}_test PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  # Test bodies gain nothing from optimisation, and compile in half the time without it.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

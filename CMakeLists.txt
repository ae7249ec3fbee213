cmake_minimum_required(VERSION 3.25)
project(coldbase VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(COLDBASE_TESTS "Build the C++ tests" OFF)
option(COLDBASE_LIBFUZZER "Build the fuzzer; needs Clang" OFF)
option(COLDBASE_UNITY "Compile each folder as one file; turn off to rebuild one file quickly" ON)

include(cmake/Targets.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(tl-expected REQUIRED)

# The order does not matter to CMake. tests/scripts/test_layers.py checks that folders depend one way.
file(GLOB components CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(component ${components})
  cmake_path(GET component PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

include(cmake/Install.cmake)

if(COLDBASE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()

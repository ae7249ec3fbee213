pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

add_library(coldbase_asio INTERFACE)
target_include_directories(coldbase_asio SYSTEM INTERFACE ${ASIO_INCLUDE_DIR})
# Left to itself, Asio picks its allocator by what was included before it, so files would disagree.
target_compile_definitions(coldbase_asio INTERFACE ASIO_NO_DEPRECATED ASIO_DISABLE_STD_ALIGNED_ALLOC)

coldbase_library(base fmt::fmt tl::expected Threads::Threads)
target_link_libraries(coldbase_base PRIVATE coldbase_asio PkgConfig::xxhash)

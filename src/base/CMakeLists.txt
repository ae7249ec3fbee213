pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

coldbase_library(base fmt::fmt tl::expected Threads::Threads)
target_link_libraries(coldbase_base PRIVATE PkgConfig::xxhash)

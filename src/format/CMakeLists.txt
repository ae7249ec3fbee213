pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

coldbase_library(format coldbase_base PkgConfig::zstd PkgConfig::xxhash)

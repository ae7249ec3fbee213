pkg_check_modules(connector REQUIRED IMPORTED_TARGET libmariadb)

coldbase_library(sql coldbase_base PkgConfig::connector coldbase_option_files)

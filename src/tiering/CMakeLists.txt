pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)

coldbase_library(tiering coldbase_sql_client PkgConfig::toml PkgConfig::xxhash)

coldbase_library(upgrade coldbase_db)

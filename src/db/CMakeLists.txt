coldbase_library(db coldbase_cells)

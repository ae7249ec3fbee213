coldbase_test(db coldbase_db)
add_subdirectory(simulation)

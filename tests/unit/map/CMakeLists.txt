coldbase_test(map coldbase_map)

coldbase_test(table coldbase_table)

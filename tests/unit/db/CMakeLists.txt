coldbase_test(db coldbase_db)

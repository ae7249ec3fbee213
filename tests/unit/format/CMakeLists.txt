coldbase_test(format coldbase_format)

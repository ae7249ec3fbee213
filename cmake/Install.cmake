# `cmake --install`, whole or with `--component command` or `--component engine`.
set(COLDBASE_PLUGIN_DIR lib/mysql/plugin
  CACHE STRING "The server's plugin_dir, absolute or under the prefix")

install(TARGETS coldbase DESTINATION bin COMPONENT command)
install(FILES packaging/coldbase.1 DESTINATION share/man/man1 COMPONENT command)
install(FILES packaging/completion.sh RENAME coldbase
  DESTINATION share/bash-completion/completions COMPONENT command)
install(DIRECTORY packaging/ DESTINATION lib/systemd/system COMPONENT command
  FILES_MATCHING PATTERN *.service PATTERN *.timer)
install(DIRECTORY docs/ DESTINATION share/doc/coldbase COMPONENT command)

install(TARGETS ha_hbase DESTINATION ${COLDBASE_PLUGIN_DIR} COMPONENT engine)
install(FILES packaging/coldbase.cnf DESTINATION share/coldbase COMPONENT engine)
install(DIRECTORY docs/ DESTINATION share/doc/coldbase-engine COMPONENT engine)

find_package(Protobuf REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(CURL 7.85 REQUIRED)
find_package(nlohmann_json REQUIRED)
# Not by pkg-config, whose flags for these change when CMake runs again, and so cause a rebuild.
find_library(KRB5_LIBRARY krb5 REQUIRED)
find_library(GSSAPI_LIBRARY gssapi_krb5 REQUIRED)

coldbase_messages(hbase proto/*.proto)

coldbase_library(hbase coldbase_base)
target_link_libraries(coldbase_hbase PRIVATE
  coldbase_asio coldbase_hbase_proto OpenSSL::SSL ${GSSAPI_LIBRARY} ${KRB5_LIBRARY} anl
  CURL::libcurl nlohmann_json::nlohmann_json)

find_package(nlohmann_json REQUIRED)

coldbase_library(cells coldbase_format coldbase_store)
target_link_libraries(coldbase_cells PRIVATE nlohmann_json::nlohmann_json)

find_package(nlohmann_json REQUIRED)

coldbase_library(cells coldbase_format coldbase_store)
target_link_libraries(coldbase_cells PRIVATE nlohmann_json::nlohmann_json)

# `map` needs the SQL client, which the engine plugin must not link, so it is a library of its own.
get_target_property(sources coldbase_cells SOURCES)
list(FILTER sources EXCLUDE REGEX "/cells/map/[^/]+$")
set_target_properties(coldbase_cells PROPERTIES SOURCES "${sources}")
add_subdirectory(map)

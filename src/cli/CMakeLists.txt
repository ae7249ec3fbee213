find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc *.h)
add_executable(coldbase ${sources})
coldbase_unite(coldbase)
target_compile_definitions(coldbase PRIVATE COLDBASE_VERSION="${PROJECT_VERSION}")
target_link_libraries(coldbase PRIVATE
  coldbase_explore coldbase_gateway coldbase_import coldbase_stores coldbase_tiering
  CLI11::CLI11 nlohmann_json::nlohmann_json)
# Flags and output gain nothing from optimisation, and their libraries compile slowly with it.
target_compile_options(coldbase PRIVATE -O0)

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc *.h)
add_executable(coldbase ${sources})
coldbase_unite(coldbase)
target_compile_definitions(coldbase PRIVATE COLDBASE_VERSION="${PROJECT_VERSION}")
target_link_libraries(coldbase PRIVATE
  coldbase_map coldbase_gateway coldbase_import coldbase_admin coldbase_tiering
  CLI11::CLI11 nlohmann_json::nlohmann_json)
# The libraries for flags and JSON compile slowly at -O2. No lower than -O1, though: the linker
# takes this folder's copy of each inline function for the whole program.
target_compile_options(coldbase PRIVATE -O1)

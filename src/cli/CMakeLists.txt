find_package(CLI11 REQUIRED)

add_executable(coldbase main.cc)
target_compile_definitions(coldbase PRIVATE COLDBASE_VERSION="${PROJECT_VERSION}")
target_link_libraries(coldbase PRIVATE coldbase_options CLI11::CLI11)

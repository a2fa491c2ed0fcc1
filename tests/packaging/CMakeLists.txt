# A robot's own project. .ci/package puts client/examples/robot.cc beside it, and builds it against
# an installed nudge.
cmake_minimum_required(VERSION 3.25)
project(my_robot LANGUAGES CXX)

find_package(nudge REQUIRED)
add_executable(my_robot robot.cc)
target_link_libraries(my_robot PRIVATE nudge::client)

# Each installed header must find all that it includes.
get_target_property(folder nudge::client INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB_RECURSE headers ${folder}/*.h)
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
file(WRITE ${PROJECT_BINARY_DIR}/headers.cc ${headers})
target_sources(my_robot PRIVATE ${PROJECT_BINARY_DIR}/headers.cc)

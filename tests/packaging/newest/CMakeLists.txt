cmake_minimum_required(VERSION 3.25)
project(newest LANGUAGES CXX)

add_subdirectory(${WEFT_SOURCE} weft)
find_package(fmt 10 REQUIRED)
add_executable(newest main.cpp)
target_link_libraries(newest PRIVATE weft::asio fmt::fmt-header-only)

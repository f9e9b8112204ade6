cmake_minimum_required(VERSION 3.20)
project(test_package LANGUAGES CXX)

find_package(weft CONFIG REQUIRED)
add_executable(test_package test_package.cpp)
target_link_libraries(test_package PRIVATE weft::weft)

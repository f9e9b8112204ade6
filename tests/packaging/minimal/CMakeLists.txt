# The lines of the README, and no more.
cmake_minimum_required(VERSION 3.25)
project(minimal LANGUAGES CXX)
add_executable(app main.cpp)

find_package(weft CONFIG REQUIRED COMPONENTS onnx)
target_link_libraries(app PRIVATE weft::onnx)

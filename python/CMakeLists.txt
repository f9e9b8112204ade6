# The extension module of the Python package. `pip install` builds it; see pyproject.toml.
cmake_minimum_required(VERSION 3.25)
project(weft_python LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")  # The kernels are tuned for this level.

include(headers.cmake)
add_subdirectory(.. weft EXCLUDE_FROM_ALL)
weft_add_operators(weft_python_operators)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# Reading files and rewriting graphs take no time worth optimizing for. Of an inline function's
# copies the linker keeps the first, so this goes last.
add_library(weft_python_reading STATIC src/reading.cpp)
target_compile_options(weft_python_reading PRIVATE -O1)
target_link_libraries(weft_python_reading PRIVATE weft::onnx weft::tflite)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS src/module.cpp src/compiling.cpp)
target_compile_options(_core PRIVATE -Wall -Wextra -Wshadow -Wconversion)
target_link_libraries(_core PRIVATE weft_python_operators weft_python_reading)
install(TARGETS _core DESTINATION weft)

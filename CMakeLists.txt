cmake_minimum_required(VERSION 3.25)

file(STRINGS include/weft/version.hpp version REGEX "^#define WEFT_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE "[^0-9]" "")
list(JOIN version "." version)
project(weft VERSION ${version} LANGUAGES CXX
        DESCRIPTION "Neural networks of different urgency on a few CPU cores")

option(WEFT_INSTALL "Install Weft's headers and package files" ${PROJECT_IS_TOP_LEVEL})

find_package(Threads REQUIRED)

add_library(weft INTERFACE)
add_library(weft::weft ALIAS weft)
target_compile_features(weft INTERFACE cxx_std_20)
target_include_directories(weft INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(weft INTERFACE Threads::Threads)

include(cmake/package/weft-components.cmake)
include(cmake/package/weft-operators.cmake)
weft_define_components(GLOBAL)

if(PROJECT_IS_TOP_LEVEL)
  option(WEFT_INSTALL_TOOL "Build and install the weft tool" OFF)
  # Whoever installs the tool needs none of the tests' dependencies, unless they ask for tests too.
  set(tests_by_default ON)
  if(WEFT_INSTALL_TOOL)
    set(tests_by_default OFF)
  endif()
  option(BUILD_TESTING "Build the tests, the examples and the tool" ${tests_by_default})
  set(WEFT_BENCHMARKS "" CACHE STRING "The benchmarks to offer as targets, such as gemm;models")
  if(BUILD_TESTING OR WEFT_BENCHMARKS OR WEFT_INSTALL_TOOL)
    include(cmake/development.cmake)
  endif()
endif()

if(WEFT_INSTALL)
  include(cmake/install.cmake)
endif()

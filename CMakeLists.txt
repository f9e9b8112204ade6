cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Neural networks of different urgency on a few CPU cores")

find_package(Threads REQUIRED)

add_library(weft INTERFACE)
add_library(weft::weft ALIAS weft)
target_compile_features(weft INTERFACE cxx_std_20)
target_include_directories(weft INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(weft INTERFACE Threads::Threads)

if(PROJECT_IS_TOP_LEVEL)
  include(CTest)
  include(cmake/development.cmake)
  if(BUILD_TESTING)
    add_subdirectory(tests)
  endif()
endif()

# A project that uses Weft: from WEFT_SOURCE, from WEFT_URL, or else as an installed package.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
set(own_build_type "${CMAKE_BUILD_TYPE}")

if(WEFT_SOURCE)
  add_subdirectory(${WEFT_SOURCE} weft)
elseif(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
else()
  find_package(weft 0.1 CONFIG REQUIRED COMPONENTS ${COMPONENTS})
endif()

# Conan's targets always have an expression there, even if it comes to nothing.
if(NOT FROM_CONAN)
  get_target_property(forced_options weft::weft INTERFACE_COMPILE_OPTIONS)
endif()
if(forced_options OR NOT "${CMAKE_BUILD_TYPE}" STREQUAL "${own_build_type}" OR DEFINED BUILD_TESTING
   OR TARGET weft_tool)
  message(FATAL_ERROR "Weft has changed this project's settings or added its own programs")
endif()

add_executable(executor_only executor_only.cpp)
target_link_libraries(executor_only PRIVATE weft::weft)

if(TARGET weft::onnx)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  weft_add_operators(operators FAMILIES shape)
  add_library(loader SHARED loader.cpp)
  target_link_libraries(loader PRIVATE weft::onnx operators PUBLIC weft::weft)
  add_executable(run_model run_model.cpp shapes.cpp)
  target_link_libraries(run_model PRIVATE loader)
endif()

# find_package(weft CONFIG [COMPONENTS onnx tflite asio burst eigen]). weft::weft needs only threads.
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/weft-components.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/weft-operators.cmake)
weft_define_components()

foreach(weft_component IN LISTS weft_FIND_COMPONENTS)
  if(TARGET weft::${weft_component})
    set(weft_${weft_component}_FOUND TRUE)
  elseif(weft_FIND_REQUIRED_${weft_component})
    set(weft_FOUND FALSE)
    string(CONCAT weft_NOT_FOUND_MESSAGE "Weft's component \"${weft_component}\" is not available. "
           "onnx needs protozero, tflite needs FlatBuffers, asio and burst need Boost 1.81, "
           "and eigen needs Eigen 3.4.")
  endif()
endforeach()

cmake_policy(POP)

# The targets that add a dependency to weft::weft. Each exists only if its dependency is found.
#
#   weft::onnx               protozero
#   weft::tflite             FlatBuffers 2.0.6 or later, headers only
#   weft::asio, weft::burst  Boost 1.81 or later, headers only
#   weft::eigen              Eigen 3.4 or later

# CMake 3.30 and later find Boost through Boost's own package files.
if(POLICY CMP0167)
  cmake_policy(SET CMP0167 NEW)
endif()

# Pass GLOBAL to make the targets visible outside the calling directory.
function(weft_define_components)
  find_path(WEFT_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
  find_path(WEFT_FLATBUFFERS_INCLUDE_DIR flatbuffers/flexbuffers.h)
  mark_as_advanced(WEFT_PROTOZERO_INCLUDE_DIR WEFT_FLATBUFFERS_INCLUDE_DIR)
  set(headers_for_onnx ${WEFT_PROTOZERO_INCLUDE_DIR})
  set(headers_for_tflite ${WEFT_FLATBUFFERS_INCLUDE_DIR})
  foreach(format IN ITEMS onnx tflite)
    if(headers_for_${format} AND NOT TARGET weft::${format})
      add_library(weft::${format} INTERFACE IMPORTED ${ARGN})
      target_link_libraries(weft::${format} INTERFACE weft::weft)
      target_include_directories(weft::${format} INTERFACE ${headers_for_${format}})
    endif()
  endforeach()

  if(NOT TARGET Boost::headers)
    find_package(Boost 1.81 QUIET)
  endif()
  foreach(component IN ITEMS asio burst)
    if(TARGET Boost::headers AND NOT TARGET weft::${component})
      add_library(weft::${component} INTERFACE IMPORTED ${ARGN})
      target_link_libraries(weft::${component} INTERFACE weft::weft Boost::headers)
    endif()
  endforeach()

  # Eigen 5 refuses a request for 3.4, so none is made.
  if(NOT TARGET Eigen3::Eigen)
    find_package(Eigen3 QUIET NO_MODULE)
  endif()
  if(TARGET Eigen3::Eigen AND NOT TARGET weft::eigen)
    add_library(weft::eigen INTERFACE IMPORTED ${ARGN})
    target_link_libraries(weft::eigen INTERFACE weft::weft Eigen3::Eigen)
  endif()
endfunction()

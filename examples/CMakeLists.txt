# Each <name>.cpp is a program, example_<name>, and a test that passes if it exits with 0. With
# WEFT_UNITY, the tests run them from one joint program, and example_<name> is built on request.
# A folder with a CMakeLists.txt is a larger program.

# An example that needs a model has its arguments here, as paths below WEFT_SHARED. It may also name
# a library without which it is left out, and a pattern that its output must match.
set(arguments_two_models models/superres/model.onnx models/wake_livekit/model.onnx)

set(arguments_classify_picture models/squeezenet_fp16/model.onnx
    models/squeezenet_fp16/kitten_224.png)
set(library_classify_picture stb)
set(output_classify_picture "^class 281:")

set(arguments_voice_activity models/silero_vad/model.onnx models/silero_vad/speech.wav
    models/ultraface/model.onnx)
set(library_voice_activity sndfile)
set(output_voice_activity "^speech from .*silence from .*meanwhile")

set(arguments_wake_word tflite/hey_jarvis/model.tflite tflite/hey_jarvis/stream_input.pb)
set(output_wake_word "^heard it at step")

file(GLOB programs CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(program IN LISTS programs)
  cmake_path(GET program PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(NOT BUILD_TESTING)
  return()
endif()

add_custom_target(test_examples ALL)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(batch_sources "")
set(batch_libraries "")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  if(DEFINED library_${name})
    find_library(WEFT_LIBRARY_${name} ${library_${name}})
    if(NOT WEFT_LIBRARY_${name} OR CMAKE_CROSSCOMPILING)
      message(STATUS "The example ${name} needs lib${library_${name}}, and is left out")
      continue()
    endif()
  endif()
  add_executable(example_${name} EXCLUDE_FROM_ALL ${source})
  target_compile_options(example_${name} PRIVATE -O0)  # Speed is the benchmarks' concern.
  target_link_libraries(example_${name} PRIVATE weft_components ${WEFT_LIBRARY_${name}})
  file(STRINGS ${source} links_operators REGEX "weft/linked_operators.hpp")
  if(links_operators)
    target_link_libraries(example_${name} PRIVATE weft_operators)
  endif()

  if(WEFT_UNITY)
    list(APPEND batch_sources ${source})
    list(APPEND batch_libraries ${WEFT_LIBRARY_${name}})
    set(command batch_examples ${name})
  else()
    add_dependencies(test_examples example_${name})
    set(command example_${name})
  endif()
  if(DEFINED arguments_${name})
    weft_add_shared_test(examples/${name} ${command} ${arguments_${name}})
  else()
    add_test(NAME examples/${name} COMMAND ${command})
  endif()
  set_tests_properties(examples/${name} PROPERTIES LABELS examples)
  if(DEFINED output_${name})
    set_tests_properties(examples/${name} PROPERTIES PASS_REGULAR_EXPRESSION ${output_${name}})
  endif()
endforeach()

if(WEFT_UNITY)
  weft_add_batch(batch_examples programs ${batch_sources})
  add_dependencies(test_examples batch_examples)
  target_compile_options(batch_examples PRIVATE -O0)
  target_link_libraries(batch_examples PRIVATE weft_operators weft_components ${batch_libraries})
endif()

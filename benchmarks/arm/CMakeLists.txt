# count.py makes a build for AArch64 of its own, in which this folder has the program that it runs.
add_script_benchmark(arm count.py)

add_library(arm_counter MODULE EXCLUDE_FROM_ALL counter.cpp)
add_dependencies(bench_arm arm_counter)
set_target_properties(arm_counter PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

file(GLOB onnxruntime ${WEFT_PEERS}/onnxruntime_arm/onnxruntime/capi/libonnxruntime.so.*)
add_executable(arm_runner EXCLUDE_FROM_ALL runner.cpp ../models/onnxruntime_engine.cpp ../models/weft_engine.cpp)
target_include_directories(arm_runner PRIVATE ..)
target_include_directories(arm_runner SYSTEM PRIVATE ${WEFT_PEERS}/conda/include/onnxruntime/core/session)
target_link_libraries(arm_runner PRIVATE weft_tool_support weft_operators ${onnxruntime})

# What the `weft` tool shares with the demo, the tests of real models and the benchmarks: reading
# test data, comparing outputs, timing, and printing tables.
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_tool_support STATIC ${sources})
# Translating a file takes no time worth optimizing for, and optimizing it would take a minute.
set_source_files_properties(tflite.cpp PROPERTIES COMPILE_OPTIONS -O1 SKIP_UNITY_BUILD_INCLUSION ON)
# The peak loop opens namespaces of instruction sets, as the kernels do.
set_source_files_properties(peak.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(weft_tool_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_tool_support PUBLIC weft_operators weft_components
                      PRIVATE weft::onnx weft::tflite weft::burst nlohmann_json::nlohmann_json)
set_target_properties(weft_tool_support PROPERTIES UNITY_BUILD ${WEFT_UNITY}
                      UNITY_BUILD_BATCH_SIZE 0)

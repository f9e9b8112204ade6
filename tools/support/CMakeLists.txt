# What the `weft` tool shares with the demo, the tests of real models and the benchmarks: reading
# test data, comparing outputs, timing, and printing tables.
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_tool_support STATIC ${sources})
target_include_directories(weft_tool_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_tool_support PUBLIC weft_operators weft_components
                      PRIVATE weft::onnx weft::burst nlohmann_json::nlohmann_json)
set_target_properties(weft_tool_support PROPERTIES UNITY_BUILD ${WEFT_UNITY}
                      UNITY_BUILD_BATCH_SIZE 0)

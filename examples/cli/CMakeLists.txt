# The `weft` tool. All but its commands is a library, which the demo, the tests of real models and
# the benchmarks use too.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(weft_cli STATIC ${sources})
target_include_directories(weft_cli PUBLIC ..)
target_link_libraries(weft_cli PUBLIC weft_operators weft_components
                      PRIVATE weft::onnx weft::burst nlohmann_json::nlohmann_json)

# Parsing options needs no optimizer, which would triple its compile time. It is linked last, since
# of an inline function's copies the linker keeps the first.
add_library(weft_command_line STATIC main.cpp)
target_compile_options(weft_command_line PRIVATE -O0)
target_include_directories(weft_command_line PRIVATE ..)
target_link_libraries(weft_command_line PRIVATE weft::weft CLI11::CLI11)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
add_executable(weft_tool ${commands})
set_target_properties(weft_tool PROPERTIES OUTPUT_NAME weft)
target_link_libraries(weft_tool PRIVATE weft_cli weft_operators weft_command_line)

option(WEFT_UNITY "Compile the tool in a few large files, which is quicker from cold" ON)
set_target_properties(weft_cli weft_tool PROPERTIES UNITY_BUILD ${WEFT_UNITY}
                      UNITY_BUILD_BATCH_SIZE 0)

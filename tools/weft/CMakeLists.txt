# The `weft` tool. main.cpp parses the command line, and each command is a file in commands/.
find_package(CLI11 REQUIRED)

# Parsing options needs no optimizer, which would triple its compile time. It is linked last, since
# of an inline function's copies the linker keeps the first.
add_library(weft_command_line STATIC main.cpp)
target_compile_options(weft_command_line PRIVATE -O0)
target_include_directories(weft_command_line PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_command_line PRIVATE weft::weft CLI11::CLI11)

file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
add_executable(weft_tool ${commands})
set_target_properties(weft_tool PROPERTIES OUTPUT_NAME weft UNITY_BUILD ${WEFT_UNITY}
                      UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(weft_tool PRIVATE weft_tool_support weft_operators weft_command_line)

# What `./dev demo` runs.
add_executable(weft_demo EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(weft_demo PRIVATE weft_tool_support)

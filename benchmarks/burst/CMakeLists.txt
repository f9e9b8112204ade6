find_package(iceoryx_posh REQUIRED)

add_executable(bench_burst main.cpp transports.cpp iceoryx.cpp serving.cpp server_process.cpp)
target_include_directories(bench_burst PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(bench_burst PRIVATE weft_tool_support weft_operators bench_support
                      iceoryx_posh::iceoryx_posh iceoryx_posh::iceoryx_posh_roudi)

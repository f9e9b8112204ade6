add_executable(bench_mixed harness.cpp processes.cpp weft_runtime.cpp)

# Of an inline function's copies the linker keeps the first, so the less optimized code goes last.
add_library(bench_mixed_rest STATIC main.cpp matrix.cpp onnxruntime.cpp plot.cpp results.cpp)
target_compile_options(bench_mixed_rest PRIVATE -O1)
target_compile_definitions(bench_mixed_rest PRIVATE PLOT_FOLDER="${PROJECT_BINARY_DIR}")
target_include_directories(bench_mixed_rest PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(bench_mixed_rest PRIVATE weft_tool_support bench_support peer::onnxruntime)

target_link_libraries(bench_mixed PRIVATE weft_tool_support weft_operators bench_mixed_rest bench_support)

# What the kernel allows any program. It is built with the benchmark, and run by hand.
add_executable(kernel_floor kernel_floor.cpp)
target_link_libraries(kernel_floor PRIVATE Threads::Threads)
add_dependencies(bench_mixed kernel_floor)

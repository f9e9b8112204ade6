add_executable(bench_mixed main.cpp plot.cpp weft_setups.cpp)

# Of an inline function's copies the linker keeps the first, so the less optimized code goes last.
add_library(bench_mixed_peers STATIC onnxruntime_setups.cpp ../models/onnxruntime_engine.cpp)
target_compile_options(bench_mixed_peers PRIVATE -O1)
target_link_libraries(bench_mixed_peers PRIVATE weft_cli bench_support peer::onnxruntime)

target_link_libraries(bench_mixed PRIVATE weft_cli weft_operators bench_mixed_peers bench_support)
target_compile_definitions(bench_mixed PRIVATE PLOT_FOLDER="${PROJECT_BINARY_DIR}")

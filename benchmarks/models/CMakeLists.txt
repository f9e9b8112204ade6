add_executable(bench_models main.cpp cases.cpp footprint.cpp weft_engine.cpp)

# Of an inline function's copies the linker keeps the first, so the less optimized code goes last.
add_library(bench_models_peers STATIC onnxruntime_engine.cpp openvino_engine.cpp)
target_compile_options(bench_models_peers PRIVATE -O1)
target_link_libraries(bench_models_peers PRIVATE weft::weft peer::onnxruntime peer::openvino)

target_link_libraries(bench_models PRIVATE weft_tool_support weft_operators bench_models_peers bench_support)

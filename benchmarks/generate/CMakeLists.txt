add_executable(bench_generate main.cpp speech.cpp urgency.cpp weft_talker.cpp ../models/weft_engine.cpp)

# Of an inline function's copies the linker keeps the first, so the less optimized code goes last.
add_library(bench_generate_peers STATIC llama_talker.cpp onnxruntime_talker.cpp ../models/onnxruntime_engine.cpp)
target_compile_options(bench_generate_peers PRIVATE -O1)
target_include_directories(bench_generate_peers PRIVATE ..)
target_include_directories(bench_generate_peers SYSTEM PRIVATE ${WEFT_PEERS}/llama/include
                           ${WEFT_PEERS}/llama/ggml/include)
target_link_libraries(bench_generate_peers PRIVATE weft::weft peer::onnxruntime 
                      $<TARGET_NAME_IF_EXISTS:peer::llama>)

target_link_libraries(bench_generate PRIVATE weft_tool_support weft_operators bench_generate_peers bench_support)

find_package(OpenMP REQUIRED)
add_executable(bench_gemm main.cpp eigen.cpp onednn.cpp ${PROJECT_SOURCE_DIR}/tools/support/peak.cpp)
target_link_libraries(bench_gemm PRIVATE bench_support peer::onednn peer::openblas OpenMP::OpenMP_CXX)
# Eigen gets its best build. Weft gets no such flag.
set_source_files_properties(eigen.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-DNDEBUG;-w")
target_include_directories(bench_gemm PRIVATE ${PROJECT_SOURCE_DIR})

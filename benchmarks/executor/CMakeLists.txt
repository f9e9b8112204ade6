find_package(TBB REQUIRED)

add_executable(bench_executor main.cpp)
target_link_libraries(bench_executor PRIVATE bench_support TBB::tbb)

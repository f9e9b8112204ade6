# Each folder's CMakeLists.txt makes the target bench_<folder>, which leaves bin/bench_<folder>.
# Its needs.txt lists the Debian packages, and the peers as peer:<name>, for `./dev bench`.

set(peers $ENV{WEFT_PEERS})
if(NOT peers)
  set(peers ${PROJECT_SOURCE_DIR}/build/peers)
endif()
set(WEFT_PEERS ${peers} CACHE PATH "Where benchmarks/support/install_peers.sh has put the peers")

# Defines peer::<name> if its library is installed. The peers bring a newer libstdc++ than the
# compiler's: the linker cannot see its symbols, and the loader finds it beside them.
function(add_peer name library_pattern include_dir)
  file(GLOB library CONFIGURE_DEPENDS ${WEFT_PEERS}/${library_pattern})
  if(library)
    add_library(peer::${name} SHARED IMPORTED)
    set_target_properties(peer::${name} PROPERTIES IMPORTED_LOCATION ${library})
    target_include_directories(peer::${name} INTERFACE ${WEFT_PEERS}/${include_dir})
    target_link_options(peer::${name} INTERFACE LINKER:--allow-shlib-undefined)
  endif()
endfunction()

add_peer(onednn conda/lib/libdnnl.so conda/include)
add_peer(openblas conda/lib/libopenblas.so conda/include)
add_peer(onnxruntime onnxruntime/onnxruntime/capi/libonnxruntime.so.1
         conda/include/onnxruntime/core/session)
add_peer(llama llama/build/bin/libllama.so llama/include)
add_peer(openvino openvino/openvino/libs/libopenvino.so.* openvino/openvino/include)

add_library(bench_support STATIC support/options.cpp support/python.cpp support/report.cpp
            support/timing.cpp)
target_include_directories(bench_support PUBLIC .)
target_compile_definitions(bench_support PUBLIC WEFT_PEERS="${WEFT_PEERS}"
                           PRIVATE WEFT_BENCHMARKS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bench_support PUBLIC weft_components)
set_source_files_properties(support/options.cpp support/report.cpp PROPERTIES COMPILE_OPTIONS -O0)

# For a benchmark that is a script, which runs the compilers itself.
function(add_script_benchmark name script)
  add_custom_target(bench_${name}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    COMMAND ${CMAKE_COMMAND} -E create_symlink ${CMAKE_CURRENT_SOURCE_DIR}/${script}
            ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/bench_${name})
endfunction()

foreach(benchmark IN ITEMS ${WEFT_BENCHMARKS})
  add_subdirectory(${benchmark})
endforeach()

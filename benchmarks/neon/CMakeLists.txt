# This benchmark is a script, which runs the compilers itself.
add_custom_target(bench_neon
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${CMAKE_CURRENT_SOURCE_DIR}/inner_loops.py
          ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/bench_neon)

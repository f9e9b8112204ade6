# This benchmark is a script, which runs the compiler itself.
add_custom_target(bench_compile
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${CMAKE_CURRENT_SOURCE_DIR}/measure.sh
          ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/bench_compile)

# The program behind `./dev soak`. A few seconds of it are a test.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_soak ${sources})
target_include_directories(test_soak PRIVATE ..)
target_compile_options(test_soak PRIVATE -O1)
target_link_libraries(test_soak PRIVATE weft_tool_support test_graphs test_counter_model)
set_target_properties(test_soak PROPERTIES UNITY_BUILD ${WEFT_UNITY})

foreach(workers 2 32)
  add_test(NAME soak/${workers}_workers COMMAND test_soak ${workers} 3)
  set_tests_properties(soak/${workers}_workers PROPERTIES LABELS soak)
endforeach()

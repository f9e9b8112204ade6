# compare.py needs newer packages than Debian has, so `./dev test` installs them from PyPI and names
# their Python in WEFT_ONNX_PYTHON.
add_dependencies(test_differential weft_tool)
add_test(NAME differential/compare COMMAND ${CMAKE_CURRENT_LIST_DIR}/run.sh --
         ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:weft_tool>)
set_tests_properties(differential/compare PROPERTIES SKIP_RETURN_CODE 77)

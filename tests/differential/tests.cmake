# The comparisons need newer packages than Debian has, so `./dev test` installs them from PyPI and
# names their Python in WEFT_ONNX_PYTHON.
add_dependencies(test_differential weft_tool)
set(onnx_script ${CMAKE_CURRENT_LIST_DIR}/compare.py)
set(tflite_script ${CMAKE_CURRENT_LIST_DIR}/../tflite/compare.py)
foreach(format IN ITEMS onnx tflite)
  add_test(NAME differential/${format} COMMAND ${CMAKE_CURRENT_LIST_DIR}/run.sh ${${format}_script}
           -- ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:weft_tool>)
  set_tests_properties(differential/${format} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

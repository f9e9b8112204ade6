set(model ${CMAKE_CURRENT_BINARY_DIR}/counter.tflite)
set(script ${CMAKE_CURRENT_LIST_DIR}/counter_model.py)
add_custom_command(OUTPUT ${model} DEPENDS ${script} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support
                           ${WEFT_PYTHON} -B ${script} ${model})
add_custom_target(test_tflite.model DEPENDS ${model})
add_dependencies(test_tflite.settings test_tflite.model)
target_compile_definitions(test_tflite.settings INTERFACE WEFT_COUNTER_MODEL="${model}"
                           WEFT_TFLITE_MANUAL="${PROJECT_SOURCE_DIR}/docs/tflite-operators.md")

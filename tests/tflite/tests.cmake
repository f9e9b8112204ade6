target_link_libraries(test_tflite.settings INTERFACE test_counter_model)
target_compile_definitions(test_tflite.settings INTERFACE
                           WEFT_TFLITE_MANUAL="${PROJECT_SOURCE_DIR}/docs/tflite-operators.md")

target_compile_definitions(test_lowering.settings INTERFACE WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

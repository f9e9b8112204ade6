# Tests mirror include/weft. For each folder here:
#
#   test_<folder>         builds all that its tests need;
#   test_<folder>_<name>  is a program of <name>_test.cpp alone;
#   other .cpp files      are helpers for the folder's tests;
#   *_test.py files       test the `weft` tool, and skip themselves by exiting with 77;
#   tests.cmake           if there is one, may add to the target test_<folder>.settings and to the
#                         list `helpers`, and may add other tests.
#
# CTest has an entry <folder>/<name> for each file, labelled with the folder. With WEFT_UNITY, the
# entry runs that file's test cases in a batch, which is one program compiled from the files of
# several folders at once (see tools/batch.py). Otherwise it runs test_<folder>_<name>.

# These folders need no operator, so they do not wait for that library.
set(folders_without_operators async burst compute core graph kernels onnx platform sched serve sync)
# These use the tool's library to load and compare.
set(folders_with_real_models generate models workloads)
# These compile kernels, and so test them at the configuration's own optimization level.
set(folders_with_kernels compute kernels)

set(flags "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}")

# The folders of a batch use the same costly headers, and share one operator new.
# A folder that is not listed is a batch of its own.
set(batch_executor core platform sched sync)
set(batch_asio async burst interface interop manual serve)
set(batch_graphs graph lowering onnx passes plan runtime tflite)
set(batch_kernels ${folders_with_kernels})
set(batch_models models workloads)
# The operator new of tests/memory would hide races and mismatched frees from the sanitizers.
if(NOT flags MATCHES "sanitize")
  list(APPEND batch_graphs memory)
endif()
foreach(batch executor asio graphs kernels models)
  foreach(folder IN LISTS batch_${batch})
    set(batch_of_${folder} ${batch})
  endforeach()
endforeach()

# Tests without kernels take far longer to compile than to run, so a batch optimizes them less: at
# -O1, or at -Og where the code is mostly Asio and system calls.
set(folders_with_asio ${batch_asio} shortage)
if(WEFT_UNITY)
  set(light_optimization -O1)
  set(least_optimization -Og)
endif()

find_package(Catch2 QUIET)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/graphs\\.cpp$")
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC CATCH_CONFIG_FAST_COMPILE)
target_link_libraries(test_support PUBLIC weft_components
                      $<TARGET_NAME_IF_EXISTS:Catch2::Catch2WithMain>)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
# Catch2's own `main` is slow to compile, so a prebuilt one is used where it fits the build.
if(TARGET Catch2::Catch2WithMain AND NOT CMAKE_CROSSCOMPILING AND NOT flags MATCHES "sanitize")
  set_source_files_properties(support/main.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_PREBUILT_MAIN)
endif()

add_library(test_graphs STATIC EXCLUDE_FROM_ALL support/graphs.cpp)
target_compile_options(test_graphs PRIVATE ${light_optimization})
target_link_libraries(test_graphs PUBLIC weft_operators test_support)

# A small TFLite file with state, whose path is the macro WEFT_COUNTER_MODEL.
set(model ${CMAKE_CURRENT_BINARY_DIR}/counter.tflite)
set(script ${CMAKE_CURRENT_SOURCE_DIR}/tflite/counter_model.py)
add_custom_command(OUTPUT ${model} DEPENDS ${script} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support
                           ${WEFT_PYTHON} -B ${script} ${model})
add_custom_target(test_counter_model.file DEPENDS ${model})
add_library(test_counter_model INTERFACE)
add_dependencies(test_counter_model test_counter_model.file)
target_compile_definitions(test_counter_model INTERFACE WEFT_COUNTER_MODEL="${model}")

# Clang's ThreadSanitizer lets its operator new be replaced only if it is a shared library.
add_library(test_replaces_new INTERFACE)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND flags MATCHES "sanitize=thread")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_link_options(test_replaces_new INTERFACE -shared-libsan
                      LINKER:-rpath,${resources}/lib/linux)
endif()

# Adds test_<folder>.settings, which all the folder's files are compiled and linked with.
function(add_settings folder)
  set(settings test_${folder}.settings)
  add_library(${settings} INTERFACE)
  if(NOT folder IN_LIST folders_without_operators)
    target_link_libraries(${settings} INTERFACE test_graphs)
  endif()
  if(folder IN_LIST folders_with_real_models)
    target_link_libraries(${settings} INTERFACE weft_tool_support)
  endif()
  target_link_libraries(${settings} INTERFACE test_support)
  if(folder IN_LIST folders_with_asio)
    target_compile_options(${settings} INTERFACE ${least_optimization})
  elseif(NOT folder IN_LIST folders_with_kernels)
    target_compile_options(${settings} INTERFACE ${light_optimization})
  endif()
endfunction()

# Adds the programs and CTest entries of a folder's C++ tests. Appends their sources to `sources`
# in the caller's scope. `batch_folders` are all the folders that share the program `batch`.
function(add_compiled_tests folder batch batch_folders)
  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER helpers EXCLUDE REGEX "_test\\.cpp$")
  include(${folder}/tests.cmake OPTIONAL)
  set(sources ${sources} ${tests} ${helpers} PARENT_SCOPE)

  set(libraries test_${folder}.settings)
  if(helpers)
    add_library(test_${folder}.helpers STATIC EXCLUDE_FROM_ALL ${helpers})
    target_link_libraries(test_${folder}.helpers PUBLIC ${libraries})
    set(libraries test_${folder}.helpers)
  endif()

  # In a batch, the name of a test case begins with its folder. Two folders may have files of the
  # same name, so an entry leaves the other folders out.
  list(REMOVE_ITEM batch_folders ${folder})
  list(TRANSFORM batch_folders REPLACE "(.+)" "~\\1:*" OUTPUT_VARIABLE no_other_folder)

  foreach(source IN LISTS tests)
    string(REGEX REPLACE "^.*/(.*)_test\\.cpp$" "\\1" name ${source})
    set(program test_${folder}_${name})
    add_executable(${program} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${program} PRIVATE ${libraries})
    set(selection "")
    if(WEFT_UNITY)
      set(program ${batch})
      set(selection --filenames-as-tags "[#${name}_test]~[.]" ${no_other_folder})
    endif()
    add_dependencies(test_${folder} ${program})
    add_test(NAME ${folder}/${name} COMMAND ${program} ${selection})
    set_tests_properties(${folder}/${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: WEFT_SHARED")
  endforeach()
endfunction()

function(add_script_tests folder)
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/*_test.py)
  foreach(script IN LISTS scripts)
    string(REGEX REPLACE "^.*/(.*)_test\\.py$" "\\1" name ${script})
    add_dependencies(test_${folder} weft_tool)
    add_test(NAME ${folder}/${name} COMMAND ${WEFT_PYTHON} -B ${script}
             ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:weft_tool>)
    set_tests_properties(${folder}/${name} PROPERTIES SKIP_RETURN_CODE 77
                         ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support)
  endforeach()
endfunction()

file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     */*_test.cpp */*_test.py */tests.cmake)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
set(batches "")
foreach(folder IN LISTS folders)
  if(NOT WEFT_TEST_FOLDERS OR folder IN_LIST WEFT_TEST_FOLDERS)
    if(NOT DEFINED batch_of_${folder})
      set(batch_of_${folder} ${folder})
    endif()
    list(APPEND batches ${batch_of_${folder}})
    list(APPEND folders_of_${batch_of_${folder}} ${folder})
  endif()
endforeach()
list(REMOVE_DUPLICATES batches)

foreach(batch IN LISTS batches)
  set(sources "")
  foreach(folder IN LISTS folders_of_${batch})
    add_custom_target(test_${folder} ALL)
    add_settings(${folder})
    add_compiled_tests(${folder} batch_${batch} "${folders_of_${batch}}")
    add_script_tests(${folder})
  endforeach()
  if(WEFT_UNITY AND sources)
    weft_add_batch(batch_${batch} tests ${sources})
    list(TRANSFORM folders_of_${batch} REPLACE "(.+)" "test_\\1.settings" OUTPUT_VARIABLE settings)
    target_link_libraries(batch_${batch} PRIVATE ${settings})
  endif()
endforeach()

add_subdirectory(fuzz)
add_subdirectory(soak)

get_directory_property(all_tests TESTS)
foreach(test IN LISTS all_tests)
  string(REGEX REPLACE "/.*" "" folder ${test})
  set_property(TEST ${test} APPEND PROPERTY LABELS ${folder})
endforeach()

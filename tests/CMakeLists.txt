# Tests mirror include/weft. For each folder here:
#
#   test_<folder>         is one program of all its *_test.cpp files;
#   test_<folder>_<name>  is built on request, from <name>_test.cpp alone;
#   other .cpp files      are helpers for both;
#   *_test.py files       test the `weft` tool, and skip themselves by exiting with 77;
#   tests.cmake           if there is one, may add to these targets and add other tests.
#
# CTest has an entry <folder>/<name> for each file, labelled with the folder.

# These folders need no operator, so they do not wait for that library.
set(folders_without_operators async burst compute core graph kernels onnx platform sched serve
    shortage sync)
# These use the tool's library to load and compare.
set(folders_with_real_models models workloads)
# These compile kernels, and so test them at the configuration's own optimization level.
set(folders_with_kernels compute kernels)

# The system's own first, for which its packages of NumPy and ONNX are installed.
find_program(WEFT_PYTHON python3 HINTS /usr/bin)

find_package(Catch2 QUIET)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/graphs\\.cpp$")
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC CATCH_CONFIG_FAST_COMPILE)
target_link_libraries(test_support PUBLIC weft_components
                      $<TARGET_NAME_IF_EXISTS:Catch2::Catch2WithMain>)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_library(test_graphs STATIC support/graphs.cpp)
target_compile_options(test_graphs PRIVATE -O1)
target_link_libraries(test_graphs PUBLIC weft_operators test_support)

# Clang's ThreadSanitizer lets its operator new be replaced only if it is a shared library.
add_library(test_replaces_new INTERFACE)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND
   "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "sanitize=thread")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_link_options(test_replaces_new INTERFACE -shared-libsan
                      LINKER:-rpath,${resources}/lib/linux)
endif()

function(add_test_folder folder)
  # What all the folder's files are compiled and linked with.
  set(settings test_${folder}.settings)
  add_library(${settings} INTERFACE)
  if(NOT folder IN_LIST folders_without_operators)
    target_link_libraries(${settings} INTERFACE test_graphs)
  endif()
  if(folder IN_LIST folders_with_real_models)
    target_link_libraries(${settings} INTERFACE weft_tool_support)
  endif()
  target_link_libraries(${settings} INTERFACE test_support)
  if(NOT folder IN_LIST folders_with_kernels)
    target_compile_options(${settings} INTERFACE -O1)
  endif()

  file(GLOB tests CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER helpers EXCLUDE REGEX "_test\\.cpp$")
  set(libraries ${settings})
  if(helpers)
    add_library(test_${folder}.helpers STATIC EXCLUDE_FROM_ALL ${helpers})
    target_link_libraries(test_${folder}.helpers PUBLIC ${settings})
    set(libraries test_${folder}.helpers)
  endif()

  if(tests)
    add_executable(test_${folder})
  else()
    add_custom_target(test_${folder} ALL)
  endif()
  foreach(source IN LISTS tests)
    string(REGEX REPLACE "^.*/(.*)_test\\.cpp$" "\\1" name ${source})
    set(part test_${folder}_${name})
    add_library(${part}.object OBJECT EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${part}.object PUBLIC ${libraries})
    add_executable(${part} EXCLUDE_FROM_ALL)
    target_link_libraries(${part} PRIVATE ${part}.object)
    target_link_libraries(test_${folder} PRIVATE ${part}.object)
    add_test(NAME ${folder}/${name}
             COMMAND test_${folder} --filenames-as-tags "[#${name}_test]~[.]")
    set_tests_properties(${folder}/${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: WEFT_SHARED")
  endforeach()

  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/*_test.py)
  foreach(script IN LISTS scripts)
    string(REGEX REPLACE "^.*/(.*)_test\\.py$" "\\1" name ${script})
    add_dependencies(test_${folder} weft_tool)
    add_test(NAME ${folder}/${name} COMMAND ${WEFT_PYTHON} -B ${script}
             ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:weft_tool>)
    set_tests_properties(${folder}/${name} PROPERTIES SKIP_RETURN_CODE 77
                         ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support)
  endforeach()

  include(${folder}/tests.cmake OPTIONAL)
endfunction()

file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
     */*_test.cpp */*_test.py */tests.cmake)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  add_test_folder(${folder})
endforeach()

add_subdirectory(fuzz)
add_subdirectory(soak)

get_directory_property(all_tests TESTS)
foreach(test IN LISTS all_tests)
  string(REGEX REPLACE "/.*" "" folder ${test})
  set_property(TEST ${test} APPEND PROPERTY LABELS ${folder})
endforeach()

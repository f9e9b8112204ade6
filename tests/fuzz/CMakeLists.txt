# Each <name>_fuzzer.cpp is the libFuzzer program fuzz_<name>, with <name>_seeds.cpp, if there is
# one, as fuzz_<name>_seeds. Both are built with the other <name>_*.cpp files. Only the `fuzz`
# preset can link them; the others list them so that they are linted.

# What a fuzzer needs beyond the headers.
set(model_libraries weft_operators)
set(npy_libraries fuzz_npy.reader)
set(tflite_libraries fuzz_model.helpers)

# Apart from the rest of the tool, which needs the operators.
add_library(fuzz_npy.reader STATIC EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/support/npy.cpp
            ${PROJECT_SOURCE_DIR}/tools/support/text.cpp)
target_include_directories(fuzz_npy.reader PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz_npy.reader PRIVATE weft::weft)

file(GLOB names RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_fuzzer.cpp)
list(TRANSFORM names REPLACE "_fuzzer\\.cpp$" "")
foreach(name IN LISTS names)
  set(settings fuzz_${name}.settings)
  add_library(${settings} INTERFACE)
  target_include_directories(${settings} INTERFACE .. ${PROJECT_SOURCE_DIR})
  target_link_libraries(${settings} INTERFACE weft_components ${${name}_libraries})

  file(GLOB helpers CONFIGURE_DEPENDS ${name}_*.cpp)
  list(FILTER helpers EXCLUDE REGEX "_(fuzzer|seeds)\\.cpp$")
  set(libraries ${settings})
  if(helpers)
    add_library(fuzz_${name}.helpers STATIC EXCLUDE_FROM_ALL ${helpers})
    target_link_libraries(fuzz_${name}.helpers PUBLIC ${settings})
    set(libraries fuzz_${name}.helpers)
  endif()

  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  target_link_libraries(fuzz_${name} PRIVATE ${libraries})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)

  file(GLOB seeds CONFIGURE_DEPENDS ${name}_seeds.cpp)
  if(seeds)
    add_executable(fuzz_${name}_seeds EXCLUDE_FROM_ALL ${seeds})
    target_compile_options(fuzz_${name}_seeds PRIVATE -O0)
    target_link_libraries(fuzz_${name}_seeds PRIVATE ${libraries})
    add_dependencies(fuzz_${name} fuzz_${name}_seeds)
  endif()
endforeach()

if(WEFT_FUZZ)
  # Only the fuzzers and the code that they reach report their branches. So the same build can run
  # the ordinary tests under the sanitizers, and both share the costly operator library.
  set(guided -fsanitize=fuzzer-no-link
      -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/unguided.txt)
  target_compile_options(weft_operators PRIVATE ${guided})
  target_compile_options(fuzz_npy.reader PRIVATE ${guided})
  foreach(name IN LISTS names)
    target_compile_options(fuzz_${name}.settings INTERFACE ${guided})
  endforeach()

  # With these, coverage would depend on addresses, and the brief run for models would not repeat:
  # UBSan caches dynamic types by address, and frames are aligned. Tracing comparisons is also slow.
  set(repeatable -fno-sanitize=vptr -fno-sanitize-coverage=trace-cmp,stack-depth)
  target_compile_options(weft_operators PRIVATE ${repeatable})
  target_compile_options(fuzz_model.settings INTERFACE ${repeatable})
endif()

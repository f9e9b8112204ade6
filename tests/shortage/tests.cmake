# The models and the client of tests/serve.
target_link_libraries(test_shortage.settings INTERFACE test_serve.helpers)

# This file alone needs the operators.
target_link_libraries(test_shortage_models.object PUBLIC test_graphs)

# Asio's own allocations go through operator new too.
target_compile_definitions(test_shortage.settings INTERFACE BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC
                           BOOST_ASIO_DISABLE_BOOST_ALIGN)

# UBSan opens a pipe to check a dynamic type, and reports a fault if it has no descriptor for that.
target_compile_options(test_shortage.settings INTERFACE -fno-sanitize=vptr)

# Clang's ThreadSanitizer lets its operator new be replaced only if it is a shared library.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND
   "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "sanitize=thread")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_link_options(test_shortage.settings INTERFACE -shared-libsan
                      LINKER:-rpath,${resources}/lib/linux)
endif()

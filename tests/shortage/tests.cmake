# The models and the client of tests/serve.
list(APPEND helpers ${CMAKE_CURRENT_SOURCE_DIR}/serve/fixture.cpp)

# Asio's own allocations go through operator new too.
target_compile_definitions(test_shortage.settings INTERFACE BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC
                           BOOST_ASIO_DISABLE_BOOST_ALIGN)

# UBSan opens a pipe to check a dynamic type, and reports a fault if it has no descriptor for that.
target_compile_options(test_shortage.settings INTERFACE -fno-sanitize=vptr)

target_link_libraries(test_shortage.settings INTERFACE test_replaces_new)

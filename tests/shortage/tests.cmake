# The models and the client of tests/serve.
target_link_libraries(test_shortage.settings INTERFACE test_serve.helpers)

# This file alone needs the operators.
target_link_libraries(test_shortage_models.object PUBLIC test_graphs)

# Asio's own allocations go through operator new too.
target_compile_definitions(test_shortage.settings INTERFACE BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC
                           BOOST_ASIO_DISABLE_BOOST_ALIGN)

# UBSan opens a pipe to check a dynamic type, and reports a fault if it has no descriptor for that.
target_compile_options(test_shortage.settings INTERFACE -fno-sanitize=vptr)

target_link_libraries(test_shortage.settings INTERFACE test_replaces_new)

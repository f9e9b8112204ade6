# The models do not depend on the compiler or the target, so one configuration checks them.
if(NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize")
  foreach(model block_ring run_state parking step_job)
    add_test(NAME spin/${model}
             COMMAND ${CMAKE_CURRENT_LIST_DIR}/check.sh ${CMAKE_CURRENT_LIST_DIR}/${model}.pml)
    set_tests_properties(spin/${model} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()

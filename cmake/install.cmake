# What `cmake --install` and CPack put in place. The tree can be moved afterwards.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/weft)
set(pkgconfig_dir ${CMAKE_INSTALL_DATADIR}/pkgconfig)

install(DIRECTORY include/weft TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/weft)
install(TARGETS weft EXPORT weft-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT weft-targets NAMESPACE weft:: DESTINATION ${package_dir})

write_basic_package_version_file(weft-config-version.cmake
                                 COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
# Each release serves programs that were written for an earlier one, and the first was 0.1.
file(READ ${PROJECT_BINARY_DIR}/weft-config-version.cmake usual_rules)
file(CONFIGURE OUTPUT weft-config-version.cmake @ONLY CONTENT [[
if(NOT PACKAGE_FIND_VERSION_RANGE AND PACKAGE_FIND_VERSION_COUNT GREATER 1
   AND PACKAGE_FIND_VERSION VERSION_LESS 0.1)
  set(PACKAGE_VERSION @PROJECT_VERSION@)
  return()
endif()
@usual_rules@
]])
install(FILES cmake/package/weft-config.cmake cmake/package/weft-components.cmake
              cmake/package/weft-operators.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH pkgconfig_to_prefix /${pkgconfig_dir} /)
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix ${pkgconfig_to_prefix})
configure_file(cmake/package/weft.pc.in weft.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weft.pc DESTINATION ${pkgconfig_dir})

if(PROJECT_IS_TOP_LEVEL)
  if(WEFT_INSTALL_TOOL)
    install(TARGETS weft_tool)
  else()
    set(CPACK_PACKAGE_FILE_NAME weft-${PROJECT_VERSION})
  endif()
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()

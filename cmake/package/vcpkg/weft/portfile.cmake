# An overlay port of the checkout that it lies in. Features only bring dependencies: the package
# files offer each component whose dependency a consumer finds.
set(VCPKG_BUILD_TYPE release)
cmake_path(SET checkout NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../../..")
set(build "${CURRENT_BUILDTREES_DIR}/${TARGET_TRIPLET}-rel")
file(REMOVE_RECURSE "${build}")

vcpkg_execute_required_process(
  COMMAND "${CMAKE_COMMAND}" -S "${checkout}" -B "${build}" -DBUILD_TESTING=OFF
  WORKING_DIRECTORY "${checkout}" LOGNAME configure-${TARGET_TRIPLET})
vcpkg_execute_required_process(
  COMMAND "${CMAKE_COMMAND}" --install "${build}" --prefix "${CURRENT_PACKAGES_DIR}"
  WORKING_DIRECTORY "${checkout}" LOGNAME install-${TARGET_TRIPLET})

# vcpkg wants it there, because it names a library to link.
file(COPY "${CURRENT_PACKAGES_DIR}/share/pkgconfig" DESTINATION "${CURRENT_PACKAGES_DIR}/lib")
file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/share/pkgconfig" "${CURRENT_PACKAGES_DIR}/share/doc")
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
vcpkg_install_copyright(FILE_LIST "${checkout}/LICENSE")

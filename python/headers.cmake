# Finds the headers of protozero and FlatBuffers. Neither is on PyPI, so one that the system lacks
# is taken out of its Debian package. Headers are the same for every architecture.
function(weft_need_headers variable header package sha256)
  find_path(${variable} ${header})
  if(${variable})
    return()
  endif()
  set(folder ${CMAKE_BINARY_DIR}/${variable})
  foreach(mirror IN ITEMS deb.debian.org archive.debian.org)
    file(DOWNLOAD http://${mirror}/debian/pool/main/${package} ${folder}/package.deb TIMEOUT 120)
    file(SHA256 ${folder}/package.deb found)
    if(found STREQUAL sha256)
      file(ARCHIVE_EXTRACT INPUT ${folder}/package.deb DESTINATION ${folder})
      file(ARCHIVE_EXTRACT INPUT ${folder}/data.tar.xz DESTINATION ${folder} PATTERNS ./usr/include)
      set(${variable} ${folder}/usr/include CACHE PATH "" FORCE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "${header} is not installed, and ${package} could not be downloaded from "
                      "Debian. Install that library, or set ${variable} to its include folder.")
endfunction()

weft_need_headers(WEFT_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp
                  p/protozero/libprotozero-dev_1.7.1-1_amd64.deb
                  a7091f91d6c35608ee3ce6b36f4656cd7d1266539cf02c253927bd1a978647ac)
weft_need_headers(WEFT_FLATBUFFERS_INCLUDE_DIR flatbuffers/flexbuffers.h
                  f/flatbuffers/libflatbuffers-dev_2.0.8%2bdfsg1-2_amd64.deb
                  3676a46547781991fa1b1ca9636e1b0c8704ec47828d680fc940851f3030c4ab)

# Builds with Debian's g++ for WEFT_TRIPLE and runs the results under qemu-user, unless the host is
# that kind of machine itself. The variable QEMU_CPU chooses the emulated processor.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WEFT_TRIPLE)
string(REGEX MATCH "^[^-]+" processor ${WEFT_TRIPLE})

set(CMAKE_CXX_COMPILER ${WEFT_TRIPLE}-g++)
if(processor STREQUAL "arm")
  # The note that g++ 7.1 changed how some arguments are passed would bury every real message.
  set(CMAKE_CXX_FLAGS_INIT "-mfpu=neon-vfpv4 -Wno-psabi")
endif()

if(NOT processor STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR ${processor})
  set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${processor} -L /usr/${WEFT_TRIPLE})
endif()

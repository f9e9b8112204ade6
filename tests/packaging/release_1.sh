# shellcheck shell=bash disable=SC2154
# Programs of release 1, from the history: they compile against today's headers, and one that was
# compiled against its own talks to today's server.

if ! git -C "$source" cat-file -e 'dd94d5e^{commit}' 2>/dev/null; then
  echo "packaging: skipped the programs of release 1, since its history is not here"
  return
fi

unpack_release() {
  mkdir release && git -C "$source" archive dd94d5e examples include tests | tar -xC release
}

# Release 1's tests take outputs from temporary results, which is a warning today.
compile_with_todays_headers() {
  printf '%s\0' release/examples/*.cpp release/tests/interface/*.cpp |
    xargs -0 -n 1 -P "$CMAKE_BUILD_PARALLEL_LEVEL" c++ -std=c++20 -fsyntax-only -Wall -Wextra \
      -Werror -Wno-deprecated-declarations -I"$source/include" -Irelease/tests \
      -isystem /usr/include/eigen3
}

talk_to_todays_server() {
  local programs=$source/tests/packaging/release_1 building
  c++ -std=c++20 -Irelease/include "$programs/client.cpp" -o old-client &
  building=$!
  c++ -std=c++20 -I"$source/include" "$programs/server.cpp" -o new-server && wait "$building" &&
    ./new-server ./old-client
}

step "unpack release 1" unpack_release
step "its examples and interface tests compile" compile_with_todays_headers
step "its burst client works with today's server" talk_to_todays_server

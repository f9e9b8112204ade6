#!/bin/bash
# make.sh FOLDER [URL]: writes a source archive of this checkout into FOLDER, with a Conan recipe and
# a vcpkg port that fetch it from URL and check its hash. By default they fetch it where it lies.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
folder=$(cd "$1" && pwd)
cd "$here/../.."

version=$(sed -nE 's/^#define WEFT_VERSION_\w+ //p' include/weft/version.hpp | paste -sd.)
archive=$folder/weft-$version.tar.gz
url=${2:-$(python3 -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$archive")}

# The same files give the same bytes, and so the same hash.
tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=go=rX \
  --exclude=__pycache__ --transform="s|^|weft-$version/|" \
  CMakeLists.txt LICENSE README.md cmake include | gzip --no-name >"$archive"
hash_of() { "sha$1sum" <"$archive" | cut -d' ' -f1; }

rm -rf "$folder/conan" "$folder/vcpkg"
cp -r "$here/conan" "$here/vcpkg" "$folder"
for template in "$folder"/{conan,vcpkg/weft}/*.in; do
  text=$(<"$template")
  text=${text//@VERSION@/"$version"}
  text=${text//@URL@/"$url"}
  text=${text//@SHA256@/"$(hash_of 256)"}
  printf '%s\n' "${text//@SHA512@/"$(hash_of 512)"}" >"${template%.in}"
  rm "$template"
done
echo "conan create '$folder/conan' --version $version"
echo "vcpkg install weft --overlay-ports='$folder/vcpkg'"

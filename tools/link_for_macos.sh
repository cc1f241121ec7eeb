#!/usr/bin/env bash
# Compiles the library for macOS on Apple silicon, and links it against PyTorch's own macOS wheel,
# so that a symbol which the wheel does not export is an error. The result is not meant to run.
# Started by './dev check-macos', which puts zig and the development environment on the path.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:?usage: link_for_macos.sh FOLDER}
prefix=$CMAKE_PREFIX_PATH
python=$prefix/bin/python
version=$("$python" -c 'import importlib.metadata as m; print(m.version("torch").split("+")[0])')
mkdir -p "$folder/glslang/include"
cd "$folder"

if [[ ! -d torch-$version ]]; then
  "$python" -m pip install --quiet --root-user-action ignore --no-deps --only-binary :all: \
    --platform macosx_14_0_arm64 --target "torch-$version" "torch==$version"
fi

# We use only glslang's C interface, which has the same names on every platform.
ln -sfn "$prefix"/include/{glslang,vulkan,vk_video} glslang/include/
symbols=$(nm -Dj --defined-only "$prefix"/lib/libglslang*.so | sed -n 's/^glslang_.*/_&/p' | paste -sd,)
cat >glslang/libglslang.tbd <<END
--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos ]
install-name: '@rpath/libglslang.dylib'
exports:
  - targets: [ arm64-macos ]
    symbols: [ $symbols ]
...
END
echo 'set(PACKAGE_VERSION_COMPATIBLE TRUE)' >glslang/glslang-config-version.cmake
cat >glslang/glslang-config.cmake <<END
add_library(glslang::glslang UNKNOWN IMPORTED)
set_target_properties(glslang::glslang PROPERTIES IMPORTED_LOCATION $PWD/glslang/libglslang.tbd
                      INTERFACE_INCLUDE_DIRECTORIES $PWD/glslang/include)
add_library(glslang::glslang-default-resource-limits INTERFACE IMPORTED)
END

for tool in 'c++ -target aarch64-macos.14.0' ar ranlib; do
  printf '#!/bin/sh\nexec zig %s "$@"\n' "$tool" >"zig-${tool%% *}"
done
chmod +x zig-*
export ZIG_GLOBAL_CACHE_DIR=$PWD/cache ZIG_LOCAL_CACHE_DIR=$PWD/cache CCACHE_DISABLE=1

"$prefix/bin/cmake" -S "$root" -B build -G Ninja -DCMAKE_SYSTEM_NAME=Darwin \
  -DCMAKE_CXX_COMPILER="$PWD/zig-c++" -DCMAKE_AR="$PWD/zig-ar" -DCMAKE_RANLIB="$PWD/zig-ranlib" \
  -DCMAKE_INSTALL_NAME_TOOL=true -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
  -DCMAKE_CXX_FLAGS='-O0 -g0 -DNDEBUG -fno-sanitize=undefined' -DPython_EXECUTABLE="$python" \
  -DTORCH_PACKAGE_DIR="$PWD/torch-$version/torch" -Dglslang_DIR="$PWD/glslang" \
  -DVULKAN_INCLUDE_DIR="$PWD/glslang/include"
"$prefix/bin/cmake" --build build -- -k 0
echo "macOS: linked against PyTorch $version for arm64, with no undefined symbol"

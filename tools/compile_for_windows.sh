#!/usr/bin/env bash
# Compiles src/gpu/ and its tests for Windows, with MinGW's headers. Nothing is linked or run.
# Started by './dev check-windows', which puts zig and the development environment on the path.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:?usage: compile_for_windows.sh FOLDER}
mkdir -p "$folder/include"
cd "$folder"
ln -sfn "$CMAKE_PREFIX_PATH"/include/{glslang,gtest,vulkan,vk_video} include/
export ZIG_GLOBAL_CACHE_DIR=$PWD/cache ZIG_LOCAL_CACHE_DIR=$PWD/cache

for part in src/gpu tests/gpu; do
  printf '#include "%s"\n' "$root/$part"/*.cpp >unit.cpp
  zig c++ -target x86_64-windows-gnu -std=c++20 -Wall -Werror -Wno-nullability-completeness \
    -I"$root/src" -isystem include -c unit.cpp -o unit.obj
done
echo "Windows: src/gpu/ and its tests compile"

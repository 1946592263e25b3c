#!/usr/bin/env bash
# usage: consume.sh <find_package|add_subdirectory|FetchContent> <cmake option>...
# Builds and runs consumer/ in a temporary folder, against a copy of the checkout.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
route=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -R "$here/consumer" .
mkdir mobius
cp -R "$here"/../../{CMakeLists.txt,LICENSE,include,tests} mobius

options=("$@" -DLIBRARY=mobius --no-warn-unused-cli)
for package in Catch2 nlohmann_json benchmark; do
  options+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON")
done

case $route in
  find_package)
    cmake -S mobius -B mobius/build -DBUILD_TESTING=OFF "${options[@]}"
    cmake --install mobius/build --prefix installed
    rm -rf mobius
    mv installed moved
    options+=("-DCMAKE_PREFIX_PATH=$work/moved" -DLIBRARY=compiled -DCMAKE_CXX_FLAGS=-DEVERY_METHOD)
    ;;
  add_subdirectory)
    # Which functions are inlined, and so which can clash, depends on the optimiser. The methods
    # take long to compile, so one header-only route tries them all.
    options+=("-DCMAKE_CXX_FLAGS=-O2 -DEVERY_METHOD")
    ;;
  FetchContent)
    git -C mobius init --quiet --initial-branch=main
    git -C mobius add .
    git -C mobius -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
      commit --quiet --message=test
    ;;
esac

cmake -S consumer -B build "-DROUTE=$route" "-DMOBIUS=$work/mobius" "${options[@]}"
cmake --build build
build/plain_first
build/native_first

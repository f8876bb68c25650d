#!/usr/bin/env bash
# install_test.sh ROUTE SOURCE BUILD: uses bayesdyn outside its checkout, by one of three routes.
set -euo pipefail
route=$1 source=$2 build=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Builds and runs the example, with the given arguments to CMake.
check_example() {
  cp -r "$source/examples/embed" example
  cmake -S example -B example-build "$@"
  cmake --build example-build --target embed
  timeout 120 "$MPIEXEC" -n 2 example-build/embed | tee modes.txt
  [ "$(wc -l <modes.txt)" -eq 1 ]
  grep -q '^1.50 Hz .* growth -0.20 ' modes.txt
}

check_program() {
  "$1" simulate waves --rows 30 --modes 1 -o waves.nc
  "$1" fit waves.nc -o fit.nc
  "$1" report fit.nc -o report.html
  grep -q 'Found 1 mode' report.html
}

case $route in
  find_package)
    cmake --install "$build" --prefix "$scratch/staged" >/dev/null
    mv staged prefix
    if grep -rF -e "$source/" -e "$build/" --include='*.cmake' prefix; then exit 1; fi
    check_program prefix/bin/bayesdyn
    check_example -DCMAKE_PREFIX_PATH="$scratch/prefix"
    ;;
  deb)
    command -v dpkg-shlibdeps >/dev/null || exit 77
    cpack --config "$build/CPackConfig.cmake" -B "$scratch"
    dpkg-deb --field bayesdyn_*.deb Depends | grep 'libnetcdf-mpi'
    dpkg-deb --extract bayesdyn_*.deb root
    ls root/usr/include/bayesdyn/dmd/fit.hpp
    [ "$(find root -name bayesdyn-config.cmake -o -name libbayesdyn.a | wc -l)" -eq 2 ]
    check_program root/usr/bin/bayesdyn
    ;;
  fetch_content)
    mkdir repository
    cp -r "$source"/{CMakeLists.txt,cmake,include,src} repository
    git -C repository init --quiet --initial-branch=main
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@example.invalid \
      -c commit.gpgsign=false commit --quiet -m Test
    export BAYESDYN_BUILD=$build
    check_example -DBAYESDYN_GIT="file://$scratch/repository" -DCMAKE_UNITY_BUILD="$UNITY" \
      -DCMAKE_CXX_COMPILER_LAUNCHER="$source/tests/install/reuse_object.sh"
    ;;
esac

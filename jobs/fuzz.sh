#!/usr/bin/env bash
# Fuzzes the parsers side by side under the address and undefined-behaviour sanitizers.
# Usage: jobs/fuzz.sh [SECONDS [TARGET...]]      Needs clang-22 and libclang-rt-22-dev.
# Logs, corpora and any input that fails are left in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."

declare -A seeds=(
  [npy]='tests/io_read/files/*.npy'
  [matlab]='tests/io_read/files/*_v?.mat'
  [netcdf3]='tests/io_read/files/*.nc'
  [npz]='tests/io_read/files/*.npz'
  [vtk]='tests/io_read/files/vtk/*'
  [table]='tests/fuzz/seeds/*.csv'
  [words]='tests/fuzz/seeds/*.txt'
)
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=("${!seeds[@]}")

cmake -S . -B build/fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=None \
  -DBAYESDYN_FUZZ=ON >/dev/null
cmake --build build/fuzz --parallel "$(nproc)" --target fuzzers

declare -A jobs
for target in "${targets[@]}"; do
  directory=build/fuzz/$target
  mkdir -p "$directory/corpus"
  compgen -G "${seeds[$target]}" | xargs cp -t "$directory/corpus"
  "build/fuzz/bin/fuzz_$target" "$directory/corpus" -max_total_time="$seconds" -max_len=4096 \
    -artifact_prefix="$directory/" -print_final_stats=1 >"$directory/log" 2>&1 &
  jobs[$target]=$!
done

status=0
for target in "${targets[@]}"; do
  if wait "${jobs[$target]}"; then
    echo "$target: $(grep '^Done' "build/fuzz/$target/log")"
  else
    echo "$target: FAILED, see build/fuzz/$target/log"
    status=1
  fi
done
exit "$status"

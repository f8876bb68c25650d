#!/usr/bin/env bash
# A compiler launcher that spares the FetchContent test a second build of the whole library, by
# copying objects from $BAYESDYN_BUILD. The example, the generated source, and the core module, which
# needs the library's private settings, are really compiled.
set -euo pipefail
arguments=("$@")
for i in "${!arguments[@]}"; do
  [ "${arguments[i]}" != -o ] || object=${arguments[i + 1]}
  [ "${arguments[i]}" != -MF ] || dependencies=${arguments[i + 1]}
done
name=${object#*/bayesdyn.dir/}
built=$BAYESDYN_BUILD/src/CMakeFiles/bayesdyn.dir/$name
case $name in
  assets.cpp.o | core/* | Unity/unity_core_*) exec "$@" ;;
esac
[ -f "$built" ] || exec "$@"
cp "$built" "$object"
[ -z "${dependencies:-}" ] || echo "$object:" >"$dependencies"

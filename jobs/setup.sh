#!/usr/bin/env bash
# Sourced by the other scripts: installs missing Debian packages, and builds into build/.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# install_packages NAME...: installs those that are missing, through sudo unless run by root.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here, so these packages are taken to be installed: $*" >&2
    return
  fi
  local name missing=() as_root=()
  for name in "$@"; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$name" 2>/dev/null |
      grep -qx installed || missing+=("$name")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

install_build_packages() {
  local packages
  mapfile -t packages <jobs/packages.txt
  install_packages "${packages[@]}"
}

# install_python_packages NAME...: Debian's, after which python3 is the one that can see them.
install_python_packages() {
  install_packages "$@"
  if command -v apt-get >/dev/null; then export PATH=/usr/bin:$PATH; fi
}

# One job for each core, as far as the memory allows 1.5 GB for each.
job_count() {
  awk -v cores="$(nproc)" '/^MemAvailable:/ {
    fit = int($2 / 1500000); print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo
}

# build TARGET...
build() {
  local generator=()
  install_build_packages
  [ -f build/CMakeCache.txt ] || generator=(-G Ninja -DCMAKE_UNITY_BUILD=ON)
  cmake -S . -B build "${generator[@]}" --log-level=WARNING
  cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}" --target "$@"
}

# install_peers [REQUIREMENT...]: these, h5py, and PyDMD with its dependencies, in build/peers.
install_peers() {
  install_packages python3-venv
  python3 -m venv build/peers
  build/peers/bin/pip install --quiet pydmd==2025.8.1 h5py==3.16.0 "$@"
}

# Lets mpirun start as root, and start more ranks than there are cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1

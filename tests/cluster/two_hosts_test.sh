#!/usr/bin/env bash
# Two ranks in two network namespaces, joined by a virtual cable, give the result of one host.
# shellcheck source=tests/cluster/common.sh
source "$(dirname "$0")/common.sh"
command -v ip >/dev/null || skip iproute2
isolate --net --uts
enter_scratch_folder
ip link set lo up
make_example 500

unshare --net --uts sleep infinity &
far=$!
has_moved() { [ "$(readlink "/proc/$far/ns/net")" != "$(readlink /proc/self/ns/net)" ]; }
wait_until has_moved
ip link add near type veth peer name far netns "$far" || skip "virtual Ethernet devices"
ip address add 192.0.2.1/24 dev near
ip link set near up
hostname near
nsenter --target "$far" --net --uts sh -ec \
  'hostname far; ip link set lo up; ip address add 192.0.2.2/24 dev far; ip link set far up'

# Stands in for ssh: it takes a host and a command.
cat >agent <<END
#!/bin/sh
shift
exec nsenter --target $far --net --uts sh -c "\$*"
END
chmod +x agent

received() { awk '$1 == "near:" { print $2 }' /proc/net/dev; }
across=(timeout 300 mpirun -n 2 --host "192.0.2.1,192.0.2.2" --mca plm_rsh_agent "$PWD/agent"
  --mca btl "tcp,self" --mca pml ob1 --mca btl_tcp_if_include 192.0.2.0/24
  --mca oob_tcp_if_include 192.0.2.0/24)
[ "$("${across[@]}" hostname | sort | xargs)" = "far near" ] || fail "the ranks share a host"
before=$(received)
expect_status 0 "${across[@]}" "$programs/bayesdyn" fit "${example[@]}" -o a.nc
expect_unbroken a.nc
bytes=$(($(received) - before))
[ "$bytes" -gt 100000 ] || fail "only $bytes bytes crossed the cable"
echo "The same file, after $bytes bytes over TCP"

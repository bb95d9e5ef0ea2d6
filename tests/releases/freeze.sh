#!/bin/sh
# Saves what users store with a release, which every later one must open. At a release, in its clone:
#   ./dev tests/releases/freeze.sh tests/releases/VERSION
set -eu
mkdir -p "$1"
simrun run ualink-8 moe --seeds 2 -o "$1/ualink.h5"
simrun run h100-sxm moe --set node.hbm_bw_gbps=300 --set 'faults=[{gpu: 3, lanes: 1, until_us: 500}]' -o "$1/faults.h5"
simrun sweep h100-sxm moe --vary link.lanes=1,2 -n 1 -o "$1/sweep"
simrun scenario examples/scenarios/failure -o "$1/scenario"

"""Races memory allocators on classic workloads and on any command. docs/bench.md is the manual."""

#!/bin/sh
# Usage: drum.sh DRUM MPIEXEC [FLAGS] -n
# Runs the drum on one rank. Then runs it on two, and restarts that run on three. The contacts and
# events must be the same in every line, since the run ends before rounding can tell.
set -eu
drum=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$@" 1 "$drum" -n 300 -e 250 -s 4000 >"$work/one"
"$@" 2 "$drum" -n 300 -e 250 -s 3250 -w "$work/checkpoint" >"$work/several"
"$@" 3 "$drum" -n 300 -e 250 -s 4000 -r "$work/checkpoint" >>"$work/several"
grep '^ *[0-9]' "$work/one" | tee "$work/expected"
grep '^ *[0-9]' "$work/several" | diff "$work/expected" -
awk '$1 == 3250 && $2 > 0 && $3 > 0 { has_contacts = 1 } END { exit !has_contacts }' "$work/expected"

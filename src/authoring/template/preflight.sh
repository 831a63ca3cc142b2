#!/bin/sh
# Says which of the programs named are not installed, and fails if any is.
[ $# -gt 0 ] || { echo "usage: preflight.sh PROGRAM..." >&2; exit 2; }
status=0
for program in "$@"; do
    command -v "$program" >/dev/null || { printf 'missing: %s\n' "$program" >&2; status=1; }
done
exit $status

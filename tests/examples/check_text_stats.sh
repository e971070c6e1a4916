#!/usr/bin/env bash
# Usage: check_text_stats.sh PROGRAM [FILE...]
# Compares text_stats with wc and awk on each file. With none, it checks known answers and this project's sources.
set -euo pipefail
export LC_ALL=C
program=$1
shift

expect() { # FILE LINES WORDS LONGEST
  local got
  got=$("$program" "$1" | awk '{ printf "%s%s", (NR > 1 ? " " : ""), $2 }')
  echo "$1: got $got; expected $2 $3 $4"
  [[ ${got% *} == "$2 $3 $4" ]]
}

expect_like_wc() {
  expect "$1" "$(wc -l <"$1")" "$(wc -w <"$1")" "$(tr -c '\n' x <"$1" | awk 'length > n { n = length } END { print n + 0 }')"
}

if (($#)); then
  for file; do expect_like_wc "$file"; done
  exit
fi

expect <(:) 0 0 0
expect <(printf 'no newline') 0 2 10
expect <(printf '\n\n one\ttwo \r\n') 3 2 10
expect <(printf 'a\0b \0\377 \377c\n') 1 2 9
if "$program" /nonexistent 2>/dev/null; then exit 1; fi

sources=$(mktemp)
trap 'rm "$sources"' EXIT
cat "$(dirname "$0")"/../../ir/*.cpp >"$sources"
expect_like_wc "$sources"

#!/usr/bin/env bash
# usage: wrong_callable.sh <compiler> <flag>...
# A callable of the wrong shape must give one error, in a few lines, that names the right shapes.
set -euo pipefail

most_lines=20
for callable in \
  '[](const std::vector<bool>&) { return 1.0; }' \
  '[](const mobius::Mask&) { return std::string(); }' \
  '[](std::span<const mobius::Mask>) {}'; do
  echo "--- $callable"
  if output=$(LC_ALL=C "$@" -std=c++20 -fsyntax-only "-DCALLABLE=$callable" "${0%.sh}.cpp" 2>&1); then
    echo "it compiled"
    exit 1
  fi
  echo "$output"
  grep -q 'error:.*f(const mobius::Mask&)' <<<"$output"
  test "$(grep -c 'error:' <<<"$output")" -eq 1
  test "$(wc -l <<<"$output")" -le $most_lines
done

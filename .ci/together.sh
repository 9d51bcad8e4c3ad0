# Runs the named functions at once, and shows the output of each, those that failed last. Fails if any does.
# Never call it in a condition: bash would then let a function go on past a failed command.
together() {
  local logs part failed=()
  local -A pids
  logs=$(mktemp -d)
  for part; do
    (
      SECONDS=0
      trap 'echo "== $part: status $? after $SECONDS s"' EXIT
      echo "== $part"
      "$part"
    ) >"$logs/$part" 2>&1 &
    pids[$part]=$!
  done
  for part; do
    if wait "${pids[$part]}"; then cat "$logs/$part"; else failed+=("$part"); fi
  done
  for part in "${failed[@]}"; do cat "$logs/$part"; done
  rm -r "$logs"
  ((${#failed[@]} == 0))
}

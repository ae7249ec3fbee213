# Counts results by suite. Reads the excluded tests, the runner's log, and the chosen tests.
FILENAME == ARGV[1] { excluded[$1] = 1; next }

# A test has one line for each combination of options, and each must pass.
FILENAME == ARGV[2] {
  if (match($0, /\[ (pass|fail|skipped|disabled) \]/) && (!($1 in result) || result[$1] == "pass"))
    result[$1] = substr($0, RSTART + 2, RLENGTH - 4)
  next
}

{
  suite = substr($1, 1, index($1, ".") - 1)
  if (!total[suite]++) suites[++count] = suite
  outcome = ($1 in result) ? result[$1] : "not run"
  if ($1 in excluded) left_out[suite]++
  else if (outcome == "pass") passed[suite]++
  else {
    unexpected[suite]++
    complaints = complaints "Unexpected: " $1 " (" outcome ")\n"
  }
}

END {
  printf "\n%-22s %6s %7s %9s %11s\n", "suite", "tests", "passed", "excluded", "unexpected"
  for (i = 1; i <= count; i++) {
    suite = suites[i]
    printf "%-22s %6d %7d %9d %11d\n", suite, total[suite], passed[suite], left_out[suite],
      unexpected[suite]
  }
  printf "%s", complaints
  exit complaints != ""
}

# shellcheck shell=bash
# Starting and stopping private servers.
#
# A server carries the path of its pid file in one of its arguments, as `ANYTHING=PID_FILE`. That
# tells it from a stranger which was given the same process id later.

# free_ports COUNT: prints unused TCP ports, one a line. They lie below the range that the kernel
# gives to outgoing connections, so none of those takes a port while its server restarts.
free_ports() {
  local port left=$1
  while ((left > 0)) && read -r port; do
    if ! is_listening "$port"; then
      echo "$port"
      left=$((left - 1))
    fi
  done < <(shuf -i 20000-32000 -n 200)
}

# In the kernel's tables, ports are hexadecimal and state 0A is LISTEN.
is_listening() { grep -qsE ":$(printf %04X "$1") [0-9A-F:]+ 0A " /proc/net/tcp /proc/net/tcp6; }

# running_pid PID_FILE: prints the server's process id, or fails if it does not run.
running_pid() {
  local pid argument arguments
  pid=$(cat "$1" 2>/dev/null) && [[ $pid =~ ^[0-9]+$ ]] || return 1
  { mapfile -d '' arguments <"/proc/$pid/cmdline"; } 2>/dev/null || return 1
  for argument in "${arguments[@]}"; do
    if [[ $argument == *="$1" ]]; then
      echo "$pid"
      # In an EXIT trap, a bare `return` would report the failure that ended the script.
      return 0
    fi
  done
  return 1
}

is_running() { running_pid "$1" >/dev/null; }

# A process holds its ports and file locks until its last thread is gone. An orphan may then
# stay a zombie for good, in a container whose first process reaps nothing.
has_exited() {
  local status=
  { read -rd '' status <"/proc/$1/status"; } 2>/dev/null || true
  [[ -z $status || $status == *$'State:\tZ'* && $status == *$'Threads:\t1\n'* ]]
}

# wait_until SECONDS COMMAND...: fails if the command has not succeeded by then.
wait_until() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.05
  done
}

# start_process PID_FILE LOG COMMAND...: the server outlives the script and its terminal.
start_process() {
  local pid_file=$1 log=$2
  shift 2
  setsid "$@" </dev/null >>"$log" 2>&1 &
  echo $! >"$pid_file"
  disown
  wait_until 10 has_left_shell $! "$pid_file"
}

has_left_shell() { is_running "$2" || has_exited "$1"; }

# stop_process PID_FILE SECONDS [SIGNAL]: kills the server if the signal has not ended it by then.
stop_process() {
  local pid
  if pid=$(running_pid "$1"); then
    kill "-${3:-TERM}" "$pid" 2>/dev/null || true
    # A paused process would never act on the signal.
    kill -CONT "$pid" 2>/dev/null || true
    if ! wait_until "$2" has_exited "$pid"; then
      say "Process $pid did not stop within $2 seconds; killing it"
      kill -KILL "$pid" 2>/dev/null || true
      wait_until 30 has_exited "$pid" || die "process $pid survived SIGKILL; check its disk"
    fi
  fi
  rm -f "$1"
}

# claim_directory DIR MARKER: creates DIR, unless it holds files that are not a server's own.
claim_directory() {
  [[ -e $1/$2 ]] && return
  mkdir -p "$1" || die "cannot create $1; choose a directory that you can write to"
  [[ -z $(ls -A "$1") ]] || die "$1 holds other files; choose a new or empty directory"
}

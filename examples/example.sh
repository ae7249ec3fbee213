# shellcheck shell=bash
# What the examples share: a private server, and commands that show themselves as they run.

source "$(dirname "${BASH_SOURCE[0]}")/../scripts/lib/common.sh"

help_if_asked "$@"
hbase_uri='' hbase_dir='' own_hbase='' server='' shell_pid='' servers=()
namespace=example_${SRANDOM}
case $#:${1:-} in
  0:) ;;
  1:--hbase-uri=?*) hbase_uri=${1#*=} ;;
  2:--hbase-uri) hbase_uri=$2 ;;
  1:--hbase-dir=?*) hbase_dir=$(realpath -m "${1#*=}") ;;
  2:--hbase-dir) hbase_dir=$(realpath -m "$2") ;;
  *) usage_error "expected no argument, or one flag with its value" ;;
esac
if [[ -n $hbase_dir ]]; then
  [[ -f $hbase_dir/uri ]] || die "$hbase_dir holds no HBase; start one with: scripts/hbase up DIR"
  hbase_uri=$(<"$hbase_dir/uri")
fi
cd "$(dirname "$(realpath "$0")")" || exit

stop_everything() {
  if [[ -n $shell_pid ]]; then
    kill "$shell_pid" 2>/dev/null || true
    wait "$shell_pid" || true
  fi
  for server in "${servers[@]}"; do
    [[ ! -f $server/port ]] || "$ROOT/scripts/mariadb" down "$server"
  done
  [[ ! -f $own_hbase/ports ]] || "$ROOT/scripts/hbase" down "$own_hbase"
  rm -rf "${servers[@]}" "$own_hbase"
}
trap stop_everything EXIT

# For an example that cannot do without a cluster.
start_hbase() {
  [[ -z $hbase_uri ]] || return 0
  own_hbase=$(mktemp -d -t coldbase-example.XXXXXX)
  "$ROOT/scripts/hbase" up "$own_hbase"
  hbase_dir=$own_hbase hbase_uri=$(<"$own_hbase/uri")
}

# The shell is slow to start, so it stays open.
start_hbase_and_shell() {
  start_hbase
  [[ -n $hbase_dir ]] || usage_error "the HBase shell needs --hbase-dir in place of --hbase-uri"
  coproc STOCK_SHELL { exec "$ROOT/scripts/hbase" shell "$hbase_dir" 2>&1; }
  shell_pid=$!
}

# hbase COMMAND: runs one line in the stock shell, and sets `printed`.
hbase() {
  local line end='-- end --'
  printed=
  printf '\nhbase> %s\n' "$1" >&3
  [[ -v STOCK_SHELL ]] || die "the HBase shell has exited; is HBase running in $hbase_dir?"
  printf '%s\n' "$1" "puts '$end'" >&"${STOCK_SHELL[1]}"
  while IFS= read -r line; do
    [[ $line != "$end" ]] || return 0
    [[ ! $line =~ ^(hbase:[0-9]|Took |=\>|$) ]] || continue
    echo "$line"
    printed+=$line$'\n'
  done <&"${STOCK_SHELL[0]}"
  die "the HBase shell failed at: $1"
}

# values_of COLUMN: in the order in which the shell has just printed them.
values_of() { sed -n "s/.* column=$1, timestamp=[^,]*, value=//p" <<<"$printed" | paste -sd ' '; }

# start_server DATABASE [SERVER OPTION...]: until the example ends. Commands go to `server`.
start_server() {
  [[ -x $BUILD_DIR/bin/coldbase ]] || "$ROOT/scripts/build"
  server=$(mktemp -d -t coldbase-example.XXXXXX)
  servers+=("$server")
  [[ -z $hbase_uri || -n $own_hbase ]] ||
    say "Using the namespace $namespace, which stays in the cluster"
  "$ROOT/scripts/mariadb" up "$server" --hbase-uri "$hbase_uri" -- \
    "--hbase-namespace=$namespace" "${@:2}"
  database=$1
  "$ROOT/scripts/mariadb" sql "$server" --execute "CREATE DATABASE $database"
}

client() { "$ROOT/scripts/mariadb" sql "$server" "--database=$database" "$@"; }

# What is shown goes to descriptor 3, so that it is seen even when an answer is captured.
exec 3>&1
heading() { printf '\n== %s\n' "$*" >&3; }

# In the file, NAMESPACE stands for that of this run.
load() {
  printf '\nsql> source %s\n' "$1" >&3
  sed "s/NAMESPACE/$namespace/" "$1" | client >/dev/null
}

sql() {
  printf '\nsql> %s;\n' "$1" >&3
  client --table --execute "$1"
}

# The bare answer, with nothing shown.
value() { client --batch --skip-column-names --execute "$1"; }

coldbase() {
  local word line=coldbase
  for word; do
    [[ $word == *' '* ]] && line+=" \"$word\"" || line+=" $word"
  done
  printf '\n$ %s\n' "$line" >&3
  "$BUILD_DIR/bin/coldbase" "$@" "--defaults-file=$server/client.cnf"
}

# expect WHAT FOUND WANTED
expect() {
  [[ $2 == "$3" ]] || die "$1 should be $3, and is $2"
  echo "Checked: $1: $2"
}

# same_rows TABLE COPY [CONDITION]: the example fails unless both give the same rows, and some.
same_rows() {
  local found wanted where=${3:+ WHERE $3}
  found=$(value "SELECT * FROM $1$where" | LC_ALL=C sort)
  wanted=$(value "SELECT * FROM $2$where" | LC_ALL=C sort)
  [[ -n $found && $found == "$wanted" ]] || die "$1 differs from its InnoDB copy $2$where"
  echo "Checked: $1 gives the same $(wc -l <<<"$found") rows as its untouched InnoDB copy"
}

# shellcheck shell=bash
# What the examples share: a private server, and commands that show themselves as they run.

source "$(dirname "${BASH_SOURCE[0]}")/../scripts/lib/common.sh"

help_if_asked "$@"
hbase_uri=
case $#:${1:-} in
  0:) ;;
  1:--hbase-uri=?*) hbase_uri=${1#*=} ;;
  2:--hbase-uri) hbase_uri=$2 ;;
  *) usage_error "expected no argument, or --hbase-uri URI" ;;
esac
cd "$(dirname "$(realpath "$0")")" || exit

stop_server() {
  [[ ! -f $server/port ]] || "$ROOT/scripts/mariadb" down "$server"
  rm -rf "$server"
}

# start_server DATABASE [SERVER OPTION...]: until the example ends.
start_server() {
  local namespace=example_${SRANDOM}
  [[ -x $BUILD_DIR/bin/coldbase ]] || "$ROOT/scripts/build"
  server=$(mktemp -d -t coldbase-example.XXXXXX)
  trap stop_server EXIT
  [[ -z $hbase_uri ]] || say "Using the namespace $namespace, which stays in the cluster"
  "$ROOT/scripts/mariadb" up "$server" --hbase-uri "$hbase_uri" -- \
    "--hbase-namespace=$namespace" "${@:2}"
  database=$1
  "$ROOT/scripts/mariadb" sql "$server" --execute "CREATE DATABASE $database"
}

client() { "$ROOT/scripts/mariadb" sql "$server" "--database=$database" "$@"; }

# What is shown goes to descriptor 3, so that it is seen even when an answer is captured.
exec 3>&1
heading() { printf '\n== %s\n' "$*" >&3; }

load() {
  printf '\nsql> source %s\n' "$1" >&3
  client <"$1" >/dev/null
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

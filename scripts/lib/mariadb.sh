# shellcheck shell=bash
# Debian's MariaDB, unpacked into the cache. No system server is installed or touched.
#
# A plugin loads only in the exact server version that it was built for, and needs private headers
# that only the source package has. So both come from one version, and stay until the cache's
# `mariadb` folder is deleted.

MARIADB_DIR=$CACHE_DIR/mariadb
MARIADB_BASE=$MARIADB_DIR/root/usr
# 10.11 has mysql in the names of some files and folders, where 11.8 has mariadb.
MARIADB_NAME=$(by_debian mysql mariadb)
export MARIADB_BASE MARIADB_NAME

readonly MARIADB_PACKAGES=(mariadb-server-core mariadb-server mariadb-client-core mariadb-client
  mariadb-plugin-rocksdb libmariadb-dev libmariadbd-dev)
# What the unpacked programs link to.
readonly MARIADB_LIBRARIES=("$(by_debian libaio1 libaio1t64)" libedit2 liblz4-1 libncurses6
  libnuma1 libpcre2-8-0 libsnappy1v5 "$(by_debian libssl3 libssl3t64)" libsystemd0 liburing2)

# Prints the machine's own Debian sources, each for binaries and for source code.
debian_sources() {
  local fields
  # shellcheck disable=SC2016 # apt expands these.
  apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Identifier: Packages' 'Component: main' | sort -u |
    while read -r fields; do
      [[ $fields == *" $(source /etc/os-release && echo "$VERSION_CODENAME")"* ]] || continue
      printf 'deb %s\ndeb-src %s\n' "$fields" "$fields"
    done
}

# private_apt apt-get|apt-cache ARGUMENT...: apt on lists of its own in ./apt, so it needs no root.
private_apt() {
  "$1" -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null \
    -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache" \
    -o Acquire::Languages=none -o Acquire::Retries=3 -o "APT::Sandbox::User=$(id -un)" "${@:2}"
}

# Prints apt's messages. Sources that fail matter only if a download then fails too.
update_private_apt() {
  mkdir -p apt/lists/partial apt/cache
  debian_sources >apt/sources.list
  private_apt apt-get update 2>&1 || true
}

# Downloads the newest version whose source and binaries are both served.
download_mariadb_packages() {
  local output version
  output=$(update_private_apt)
  for version in $(private_apt apt-cache madison mariadb | awk '/Sources/ {print $3}' | sort -ruV); do
    say "Downloading MariaDB $version"
    if output=$(private_apt apt-get source --download-only "mariadb=$version" 2>&1 &&
      private_apt apt-get download "${MARIADB_PACKAGES[@]/%/=$version}" 2>&1); then
      return
    fi
    rm -f ./*.deb mariadb_*
  done
  tail <<<"$output" >&2
  die "apt serves no MariaDB with both source and binaries; check the network and apt's sources"
}

unpack_mariadb() {
  install_packages xz-utils
  download_mariadb_packages
  local package
  for package in ./*.deb; do
    dpkg-deb --extract "$package" root
  done
  mkdir source
  tar -xf mariadb_*.orig.tar.?z -C source --strip-components=1 --wildcards \
    --no-wildcards-match-slash --no-same-owner '*/VERSION' '*/include' '*/sql' '*/wsrep-lib'
  rm -rf apt ./*.deb mariadb_*
}

fetch_mariadb() {
  install_packages "${MARIADB_LIBRARIES[@]}"
  cached mariadb unpack_mariadb
}

# The cached server's Debian version, such as 1:10.11.18-0+deb12u1.
mariadb_package_version() {
  zcat "$MARIADB_BASE/share/doc/mariadb-server-core/changelog.Debian.gz" |
    sed -n '1s/.*(\(.*\)).*/\1/p'
}

# add_mariadb_packages PACKAGE...: unpacks them here, in the cached server's version.
add_mariadb_packages() {
  local version package
  version=$(mariadb_package_version)
  say "Downloading $*, $version"
  update_private_apt >/dev/null
  quietly private_apt apt-get download "${@/%/=$version}" ||
    die "apt serves no $1 for MariaDB $version; check the network, or delete $MARIADB_DIR" \
      "and build again for a newer version"
  for package in ./*.deb; do
    dpkg-deb --extract "$package" .
  done
  rm -rf apt ./*.deb
}

unpack_mariadb_tests() {
  # The test runner expects the server in its own tree. Hard links take no space.
  cp -al "$MARIADB_BASE" usr
  add_mariadb_packages mariadb-test mariadb-test-data
}

# Fills $MARIADB_DIR/tests, which so goes when the server does.
fetch_mariadb_tests() {
  fetch_mariadb
  cached mariadb/tests unpack_mariadb_tests
}

# Fills $MARIADB_DIR/backup.
fetch_mariadb_backup() {
  fetch_mariadb
  cached mariadb/backup add_mariadb_packages mariadb-backup
}

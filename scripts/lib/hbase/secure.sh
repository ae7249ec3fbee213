# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/hbase sets the variables that are only read here.
# The part of scripts/hbase that secures a cluster: a KDC, certificates, and HBase's settings.

source "$ROOT/scripts/lib/mariadb.sh"

readonly REALM=COLDBASE.TEST
# Installing these would add system services, and a configuration for the whole machine.
readonly KERBEROS_PACKAGES=(krb5-admin-server krb5-kdc krb5-user)
readonly KERBEROS_LIBRARIES=(libgssrpc4 libkadm5clnt-mit12 libkadm5srv-mit12 libkdb5-10 libss2
  libverto-libev1)

unpack_kerberos() {
  say "Downloading MIT Kerberos"
  update_private_apt >/dev/null
  quietly private_apt apt-get download "${KERBEROS_PACKAGES[@]}" ||
    die "apt could not download ${KERBEROS_PACKAGES[*]}; check the network and apt's sources"
  local package
  for package in ./*.deb; do
    dpkg-deb --extract "$package" .
  done
  rm -rf apt ./*.deb
  # In Debian 13, installing the package would make this link.
  [[ -e usr/bin/kinit ]] || ln -s kinit.mit usr/bin/kinit
}

# The one file serves clients and the KDC. It names no other KDC, and rules out DNS.
write_kerberos_settings() {
  local modules=("$CACHE_DIR"/kerberos/usr/lib/*/krb5/plugins/kdb)
  cat >"$secrets/krb5.conf" <<CONF
[libdefaults]
default_realm = $REALM
default_ccache_name = FILE:$secrets/tickets
dns_lookup_kdc = false
dns_lookup_realm = false
dns_uri_lookup = false
dns_canonicalize_hostname = false
rdns = false
udp_preference_limit = 1

[realms]
$REALM = {
  kdc = 127.0.0.1:$kdc_port
  kdc_listen = 127.0.0.1:$kdc_port
  kdc_tcp_listen = 127.0.0.1:$kdc_port
  database_name = $secrets/principals
  key_stash_file = $secrets/stash
  max_renewable_life = 7d
}

[dbmodules]
db_module_dir = ${modules[0]}

[logging]
default = STDERR
CONF
  local section principal
  for section in Server:zookeeper Client:hbase; do
    principal=${section#*:}
    echo "${section%:*} { com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true"
    echo "storeKey=true keyTab=\"$secrets/$principal.keytab\" principal=\"$principal/localhost\"; };"
  done >"$secrets/jaas.conf"
}

create_principals() {
  quietly "$secrets/tools/sbin/kdb5_util" create -s -P "$(openssl rand -hex 16)"
  local principal
  for principal in hbase/localhost zookeeper/localhost admin; do
    echo "addprinc -randkey +requires_preauth $principal"
    echo "ktadd -k \"$secrets/${principal%/*}.keytab\" $principal"
  done | quietly "$secrets/tools/sbin/kadmin.local"
  [[ -f $secrets/admin.keytab ]] || die "could not create the principals; delete $dir, and retry"
}

start_kdc() {
  install_packages openssl "${KERBEROS_LIBRARIES[@]}"
  cached kerberos unpack_kerberos
  ln -sfn "$CACHE_DIR/kerberos/usr" "$secrets/tools"
  write_kerberos_settings
  local -x KRB5_CONFIG=$secrets/krb5.conf KRB5_KDC_PROFILE=$secrets/krb5.conf
  [[ -f $secrets/admin.keytab ]] || create_principals
  # It takes no spare argument, so its name carries the path of the pid file.
  # shellcheck disable=SC2016 # The inner shell expands these.
  start_process "$dir/kdc.pid" "$dir/kdc.log" \
    bash -c 'exec -a "$0" "$@"' "krb5kdc=$dir/kdc.pid" "$secrets/tools/sbin/krb5kdc" -n
  started+=(kdc)
  wait_until 30 while_servers_run is_listening "$kdc_port" ||
    die "the KDC did not start; see $dir/kdc.log"
}

# certificate NAME OPENSSL_OPTION...: writes NAME.pem and NAME.key.
certificate() {
  quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 365 \
    -subj "/CN=$1" -out "$secrets/$1.pem" -keyout "$secrets/$1.key" "${@:2}"
}

create_certificates() {
  [[ ! -f $secrets/keystore.pem ]] || return 0
  install_packages openssl
  local signed=(-CA "$secrets/ca.pem" -CAkey "$secrets/ca.key" -addext basicConstraints=CA:FALSE)
  certificate ca
  certificate client "${signed[@]}"
  certificate server "${signed[@]}" -addext subjectAltName=DNS:localhost
  cat "$secrets"/server.{key,pem} >"$secrets/keystore.pem"
}

# Prints them as NAME=VALUE.
secure_properties() {
  echo hbase.zookeeper.quorum=localhost
  if [[ -n $protection ]]; then
    printf '%s\n' hbase.security.authentication=kerberos "hbase.rpc.protection=$protection" \
      hbase.{master,regionserver}.kerberos.principal="hbase/localhost@$REALM" \
      hbase.{master,regionserver,client}.keytab.file="$secrets/hbase.keytab" \
      "hbase.client.keytab.principal=hbase/localhost@$REALM" \
      hbase.security.authorization=true hbase.superuser=hbase,admin \
      hbase.coprocessor.{master,region,regionserver}.classes=org.apache.hadoop.hbase.security.access.AccessController
  fi
  if [[ -n $tls ]]; then
    printf '%s\n' hbase.{server,client}.netty.tls.enabled=true \
      hbase.server.netty.tls.supportplaintext=false \
      hbase.server.netty.tls.verify.client.hostname=false \
      "hbase.rpc.tls.keystore.location=$secrets/keystore.pem" \
      "hbase.rpc.tls.truststore.location=$secrets/ca.pem"
  fi
}

# Adds to `java`, and sets `zookeeper_options`. ZooKeeper keeps its plain port for HBase's own use.
add_secure_options() {
  zookeeper_options=()
  # Nothing is timed on a secured cluster, and it starts sooner without the optimizing compiler.
  [[ -z $protection$tls ]] || java+=(-XX:TieredStopAtLevel=1)
  if [[ -n $protection ]]; then
    java+=("-Djava.security.krb5.conf=$secrets/krb5.conf"
      "-Djava.security.auth.login.config=$secrets/jaas.conf"
      "-Dzookeeper.server.principal=zookeeper/localhost@$REALM")
    zookeeper_options+=(-Dzookeeper.sessionRequireClientSASLAuth=true
      -Dzookeeper.authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider
      -Dzookeeper.kerberos.remove{Host,Realm}FromPrincipal=true)
  fi
  if [[ -n $tls ]]; then
    zookeeper_options+=(-Dzookeeper.client.portUnification=true
      -Dzookeeper.serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
      -Dzookeeper.authProvider.x509=org.apache.zookeeper.server.auth.X509AuthenticationProvider
      -Dzookeeper.ssl.hostnameVerification=false "-Dzookeeper.ssl.trustStore.location=$secrets/ca.pem"
      "-Dzookeeper.ssl.keyStore.location=$secrets/keystore.pem")
  fi
}

prepare_security() {
  [[ -d $secrets ]] || mkdir -m 700 "$secrets"
  [[ -z $protection ]] || start_kdc
  [[ -z $tls ]] || create_certificates
  [[ -z $protection ]] ||
    echo "<configuration>$(as_xml <<<hadoop.security.authentication=kerberos)</configuration>" \
      >"$dir/conf/core-site.xml"
}

write_secure_uris() {
  local query='' zookeeper=''
  if [[ -n $protection ]]; then
    query+="&server_principal=hbase/_HOST@$REALM&protection=${protection##*,}"
    query+="&keytab=$secrets/admin.keytab"
    zookeeper+="&zookeeper_principal=zookeeper/_HOST@$REALM"
  fi
  if [[ -n $tls ]]; then
    query+="&tls_ca=$secrets/ca.pem&tls_cert=$secrets/client.pem&tls_key=$secrets/client.key"
    zookeeper+="&zookeeper_tls=on"
  fi
  echo "hbase+zk://localhost:${ports[0]}/hbase?${query#&}$zookeeper" >"$dir/uri"
  echo "hbase+rpc://localhost:${ports[1]}?${query#&}" >"$dir/rpc-uri"
}

# shellcheck shell=bash
# shellcheck disable=SC2154 # scripts/hbase sets the variables that are only read here.
# The part of scripts/hbase that puts a cluster on HDFS: one process with a NameNode and a DataNode.

# Prints the settings of HDFS, and those of HBase on top of it, as NAME=VALUE.
hdfs_properties() {
  local address=hdfs://127.0.0.1:$namenode_port
  printf '%s\n' "fs.defaultFS=$address" "hbase.rootdir=$address/hbase" \
    "dfs.namenode.name.dir=$dir/data/namenode" "dfs.datanode.data.dir=$dir/data/datanode" \
    dfs.replication=1 dfs.datanode.hostname=localhost \
    dfs.namenode.datanode.registration.ip-hostname-check=false \
    dfs.{namenode.http-,datanode.,datanode.http.,datanode.ipc.}address=127.0.0.1:0
  # Recovering a dead RegionServer's log waits for a heartbeat, and then for HBase to look again.
  printf '%s\n' dfs.heartbeat.interval=1 dfs.namenode.safemode.extension=0 \
    hbase.lease.recovery.first.pause=1000
  # What docs/durability.md asks of a cluster, and the web pages on which the engine checks it.
  printf '%s\n' dfs.datanode.synconclose=true hbase.wal.hsync=true \
    hbase.unsafe.stream.capability.enforce=true \
    hbase.{master,regionserver}.info.{port=0,bindAddress=127.0.0.1}
}

start_hdfs() {
  local classes
  classes=$(compiled "$FILES/Hdfs.java")
  more_classes=$classes start_server hdfs Hdfs "$fsync_count_port"
  wait_until "$START_SECONDS" while_servers_run grep -qx ready "$dir/hdfs.log" ||
    die "HDFS did not start within $START_SECONDS seconds; see $dir/hdfs.log"
}

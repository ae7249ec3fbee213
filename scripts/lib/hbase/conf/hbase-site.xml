<?xml version="1.0"?>
<!-- A sandbox on the local disk. scripts/hbase sets each coldbase.* as a system property. -->
<configuration>
  <!-- Files. -->
  <property><name>hbase.rootdir</name><value>file://${coldbase.dir}/data</value></property>
  <property><name>hbase.tmp.dir</name><value>${coldbase.dir}/tmp</value></property>
  <property><name>hadoop.tmp.dir</name><value>${coldbase.dir}/tmp</value></property>
  <property>
    <name>hbase.zookeeper.property.dataDir</name>
    <value>${coldbase.dir}/zookeeper</value>
  </property>
  <property><name>hbase.unsafe.stream.capability.enforce</name><value>false</value></property>

  <!-- Processes and ports. -->
  <property><name>hbase.cluster.distributed</name><value>${coldbase.distributed}</value></property>
  <property>
    <name>hbase.zookeeper.property.clientPort</name>
    <value>${coldbase.zookeeper.port}</value>
  </property>
  <property><name>hbase.master.port</name><value>${coldbase.master.port}</value></property>
  <property>
    <name>hbase.regionserver.port</name>
    <value>${coldbase.regionserver.port}</value>
  </property>

  <!-- Loopback only. Without web pages, the engine cannot see that a local disk is unsafe. -->
  <property><name>hbase.zookeeper.quorum</name><value>127.0.0.1</value></property>
  <property>
    <name>hbase.zookeeper.property.clientPortAddress</name>
    <value>127.0.0.1</value>
  </property>
  <property><name>hbase.master.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.regionserver.ipc.address</name><value>127.0.0.1</value></property>
  <property><name>hbase.master.hostname</name><value>localhost</value></property>
  <property><name>hbase.unsafe.regionserver.hostname</name><value>localhost</value></property>
  <property><name>hbase.master.info.port</name><value>-1</value></property>
  <property><name>hbase.regionserver.info.port</name><value>-1</value></property>

  <!-- A killed RegionServer is noticed in seconds; a single process has nobody to notice. -->
  <property><name>zookeeper.session.timeout</name><value>10000</value></property>
  <property><name>zookeeper.session.timeout.localHBaseCluster</name><value>30000</value></property>

  <!-- A single process may stop its ZooKeeper first, and would retry for 20 seconds in vain. -->
  <property>
    <name>zookeeper.recovery.retry</name>
    <value>${coldbase.zookeeper.retries}</value>
  </property>

  <!-- Two splits of one log at once can lose its edits. See docs/durability.md. -->
  <property><name>hbase.regionserver.wal.max.splitters</name><value>1</value></property>

  <!-- The defaults wait for stragglers and batches that a small cluster never has. -->
  <property>
    <name>hbase.master.wait.on.regionservers.mintostart</name>
    <value>${coldbase.regionservers}</value>
  </property>
  <property>
    <name>hbase.master.wait.on.regionservers.maxtostart</name>
    <value>${coldbase.regionservers}</value>
  </property>
  <property><name>hbase.regionserver.msginterval</name><value>500</value></property>
  <property><name>hbase.procedure.remote.dispatcher.delay.msec</name><value>10</value></property>
  <property><name>hbase.assignment.dispatch.wait.msec</name><value>10</value></property>
  <property><name>hbase.server.thread.wakefrequency</name><value>1000</value></property>

  <!-- Codecs that need no native Hadoop library. -->
  <property>
    <name>hbase.io.compress.snappy.codec</name>
    <value>org.apache.hadoop.hbase.io.compress.xerial.SnappyCodec</value>
  </property>
  <property>
    <name>hbase.io.compress.zstd.codec</name>
    <value>org.apache.hadoop.hbase.io.compress.zstd.ZstdCodec</value>
  </property>
</configuration>

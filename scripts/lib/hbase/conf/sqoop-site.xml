<?xml version="1.0"?>
<!-- Sqoop without a Hadoop cluster: its mappers are threads of its own process. -->
<configuration>
  <property><name>hadoop.tmp.dir</name><value>${coldbase.dir}/tmp</value></property>

  <!-- By default they would take turns, and their end would be noticed up to a second late. -->
  <property><name>mapreduce.local.map.tasks.maximum</name><value>16</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>50</value></property>
</configuration>

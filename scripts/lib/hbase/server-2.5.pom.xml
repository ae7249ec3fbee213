<!-- The jars of the HBase 2.5 server, without the optional codecs. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>coldbase</groupId>
  <artifactId>hbase-server-jars</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-server</artifactId>
      <version>2.5.12-hadoop3</version>
    </dependency>
  </dependencies>
</project>

<!-- The jars of the stock HBase shell. This older release works against a 2.6 server. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>coldbase</groupId>
  <artifactId>hbase-shell-jars</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-shell</artifactId>
      <version>2.4.17</version>
    </dependency>
  </dependencies>
</project>

import java.io.File;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.datanode.metrics.DataNodeMetrics;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.metrics2.lib.MutableCounterLong;

/**
 * Runs a NameNode and a DataNode with the settings of hbase-site.xml, and prints "ready" once they
 * take writes. Whoever connects to the port in the first argument is sent the DataNode's fsync
 * count. The DataNode's own web page has that number too, but from a cache that is seconds old.
 */
public final class Hdfs {
  public static void main(String[] arguments) {
    try {
      serveFsyncCount(start(), Integer.parseInt(arguments[0]));
    } catch (Exception failure) {
      failure.printStackTrace();
      // Hadoop's threads would keep the process alive.
      Runtime.getRuntime().halt(1);
    }
  }

  private static DataNode start() throws Exception {
    Configuration configuration = new HdfsConfiguration(HBaseConfiguration.create());
    // Lets two daemons register their metrics in one process.
    DefaultMetricsSystem.setMiniClusterMode(true);
    if (!new File(configuration.get("dfs.namenode.name.dir"), "current/VERSION").exists()) {
      NameNode.format(configuration);
    }
    NameNode nameNode = NameNode.createNameNode(new String[0], configuration);
    DataNode dataNode = DataNode.createDataNode(new String[0], configuration);
    while (nameNode.getNamesystem().getNumLiveDataNodes() == 0 || nameNode.isInSafeMode()) {
      if (!dataNode.isDatanodeUp()) {
        throw new IllegalStateException("the DataNode has given up");
      }
      Thread.sleep(50);
    }
    return dataNode;
  }

  private static void serveFsyncCount(DataNode dataNode, int port) throws Exception {
    Field field = DataNodeMetrics.class.getDeclaredField("fsyncCount");
    field.setAccessible(true);
    MutableCounterLong count = (MutableCounterLong) field.get(dataNode.getMetrics());
    try (ServerSocket listener = new ServerSocket(port, 0, InetAddress.getLoopbackAddress())) {
      System.out.println("ready");
      while (true) {
        try (Socket caller = listener.accept()) {
          caller.getOutputStream().write((count.value() + "\n").getBytes(StandardCharsets.UTF_8));
        }
      }
    }
  }
}

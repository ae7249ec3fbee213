import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.Table;

/**
 * Prints "ready" once every region of every enabled table has answered a read. After a restart the
 * master calls itself initialized well before that.
 */
public final class AwaitTables {
  public static void main(String[] arguments) throws InterruptedException {
    Configuration configuration = HBaseConfiguration.create();
    configuration.setInt("hbase.client.pause", 50);
    configuration.setInt("hbase.client.retries.number", 3);
    while (true) {
      try (Connection connection = ConnectionFactory.createConnection(configuration)) {
        readEveryRegion(connection);
        System.out.println("ready");
        Runtime.getRuntime().halt(0);
      } catch (IOException | UncheckedIOException notYet) {
        System.err.println(notYet);
        Thread.sleep(200);
      }
    }
  }

  private static void readEveryRegion(Connection connection) throws IOException {
    try (Admin admin = connection.getAdmin()) {
      admin.listNamespaceDescriptors();
      for (TableName name : admin.listTableNames()) {
        if (!admin.isTableEnabled(name)) {
          continue;
        }
        try (Table table = connection.getTable(name)) {
          for (RegionInfo region : admin.getRegions(name)) {
            // The empty key starts the first region, but is no valid row.
            table.exists(new Get(region.isFirst() ? new byte[] {0} : region.getStartKey()));
          }
        }
      }
    }
  }
}

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.HBaseIOException;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.RegionLocator;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.filter.KeyOnlyFilter;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Works on the store in a namespace, with HBase's own client.
 *
 * <pre>
 * split NAMESPACE SEED   splits a region of the journal or the blocks, and prints its table
 * move NAMESPACE SEED    moves a region of those or of hbase:meta, and prints its table
 * keys NAMESPACE         prints the root's body, then the key of each block, in hex
 * </pre>
 *
 * The first two print nothing if HBase would not do it just then.
 */
public final class Regions {
  private static final int RING_SLOTS = 4096;

  private final Connection connection;
  private final TableName journal;
  private final TableName blocks;

  private Regions(Connection connection, String namespace) {
    this.connection = connection;
    journal = TableName.valueOf(namespace, "journal");
    blocks = TableName.valueOf(namespace, "blocks");
  }

  public static void main(String[] arguments) throws Exception {
    Configuration configuration = HBaseConfiguration.create();
    configuration.setInt("hbase.client.pause", 50);
    try (Connection connection = ConnectionFactory.createConnection(configuration)) {
      Regions store = new Regions(connection, arguments[1]);
      switch (arguments[0]) {
        case "split" -> store.split(new Random(Long.parseLong(arguments[2])));
        case "move" -> store.move(new Random(Long.parseLong(arguments[2])));
        case "keys" -> store.printKeys();
        default -> throw new IllegalArgumentException("no command " + arguments[0]);
      }
    }
  }

  private void split(Random random) throws IOException, InterruptedException {
    TableName table = random.nextBoolean() ? journal : blocks;
    byte[] row =
        table == journal
            ? Bytes.toBytes(String.format("slot%06d", random.nextInt(RING_SLOTS)))
            : Bytes.toBytes(random.nextLong());
    try (Admin admin = connection.getAdmin();
        RegionLocator locator = connection.getRegionLocator(table)) {
      RegionInfo region = locator.getRegionLocation(row, true).getRegion();
      admin.splitRegionAsync(region.getRegionName(), row).get();
      if (Bytes.equals(locator.getRegionLocation(row, true).getRegion().getStartKey(), row)) {
        System.out.println(table);
      }
    } catch (ExecutionException | HBaseIOException no) {
      // Such as for the daughter of an earlier split, which has yet to be compacted.
      System.err.println(no);
    }
  }

  private void move(Random random) throws IOException {
    TableName table =
        List.of(journal, journal, blocks, TableName.META_TABLE_NAME).get(random.nextInt(4));
    try (Admin admin = connection.getAdmin();
        RegionLocator locator = connection.getRegionLocator(table)) {
      List<HRegionLocation> regions = new ArrayList<>(locator.getAllRegionLocations());
      Collections.shuffle(regions, random);
      HRegionLocation from = regions.get(0);
      for (ServerName to : admin.getRegionServers()) {
        if (to.equals(from.getServerName())) {
          continue;
        }
        admin.move(from.getRegion().getEncodedNameAsBytes(), to);
        if (admin.getRegions(to).contains(from.getRegion())) {
          System.out.println(table);
        }
        return;
      }
    } catch (HBaseIOException no) {
      System.err.println(no);
    }
  }

  private void printKeys() throws IOException {
    HexFormat hex = HexFormat.of();
    List<String> keys = new ArrayList<>();
    try (Table table = connection.getTable(blocks);
        ResultScanner rows = table.getScanner(new Scan().setFilter(new KeyOnlyFilter()))) {
      for (Result row : rows) {
        keys.add(hex.formatHex(row.getRow()));
      }
    }
    try (Table table = connection.getTable(journal)) {
      Result root = table.get(new Get(Bytes.toBytes("root")));
      System.out.println(hex.formatHex(root.getValue(Bytes.toBytes("c"), Bytes.toBytes("b"))));
    }
    keys.forEach(System.out::println);
  }
}

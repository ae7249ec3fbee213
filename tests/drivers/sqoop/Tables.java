import java.io.IOException;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.HexFormat;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;

/**
 * Does one thing to each of the named tables, with HBase's own client.
 *
 * <pre>
 * create   makes it with the family cf and default settings
 * dump     prints a line for each cell: the table, then row, family:qualifier and value in hex
 * </pre>
 */
public final class Tables {
  private static final HexFormat HEX = HexFormat.of();
  private static final PrintWriter OUT = new PrintWriter(System.out);

  public static void main(String[] arguments) throws IOException {
    try (Connection connection = ConnectionFactory.createConnection();
        Admin admin = connection.getAdmin()) {
      for (String word : Arrays.copyOfRange(arguments, 1, arguments.length)) {
        TableName name = TableName.valueOf(word);
        switch (arguments[0]) {
          case "create" -> create(admin, name);
          case "dump" -> dump(connection.getTable(name));
          default -> throw new IllegalArgumentException("no command " + arguments[0]);
        }
      }
    }
    OUT.flush();
  }

  private static void create(Admin admin, TableName name) throws IOException {
    admin.createTable(
        TableDescriptorBuilder.newBuilder(name)
            .setColumnFamily(ColumnFamilyDescriptorBuilder.of("cf"))
            .build());
  }

  private static void dump(Table table) throws IOException {
    try (ResultScanner rows = table.getScanner(new Scan())) {
      for (Result row : rows) {
        for (Cell cell : row.rawCells()) {
          OUT.printf(
              "%s %s %s3a%s %s%n",
              table.getName(),
              HEX.formatHex(row.getRow()),
              HEX.formatHex(CellUtil.cloneFamily(cell)),
              HEX.formatHex(CellUtil.cloneQualifier(cell)),
              HEX.formatHex(CellUtil.cloneValue(cell)));
        }
      }
    }
  }
}

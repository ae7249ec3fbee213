import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;

/**
 * Keeps a whole namespace in a file, with HBase's own client: `save|load NAMESPACE FILE`. Loading
 * replaces the namespace's tables.
 *
 * <p>The file has a paragraph for each table. Its first line is the descriptor, and each other is
 * a cell's row, family, qualifier, timestamp and value. Bytes are in hexadecimal.
 */
public final class Namespace {
  private static final HexFormat HEX = HexFormat.of();

  public static void main(String[] arguments) throws Exception {
    try (Connection connection = ConnectionFactory.createConnection()) {
      switch (arguments[0]) {
        case "save" -> save(connection, arguments[1], Path.of(arguments[2]));
        case "load" -> load(connection, arguments[1], Path.of(arguments[2]));
        default -> throw new IllegalArgumentException("no command " + arguments[0]);
      }
    }
  }

  private static void save(Connection connection, String namespace, Path file) throws IOException {
    Admin admin = connection.getAdmin();
    try (PrintWriter out = new PrintWriter(file.toFile())) {
      for (TableName name : admin.listTableNamesByNamespace(namespace)) {
        out.println(HEX.formatHex(TableDescriptorBuilder.toByteArray(admin.getDescriptor(name))));
        for (Result row : connection.getTable(name).getScanner(new Scan().readAllVersions())) {
          for (Cell cell : row.rawCells()) {
            out.printf(
                "%s,%s,%s,%d,%s%n",
                HEX.formatHex(row.getRow()),
                HEX.formatHex(CellUtil.cloneFamily(cell)),
                HEX.formatHex(CellUtil.cloneQualifier(cell)),
                cell.getTimestamp(),
                HEX.formatHex(CellUtil.cloneValue(cell)));
          }
        }
        out.println();
      }
    }
  }

  private static void load(Connection connection, String namespace, Path file) throws Exception {
    Admin admin = connection.getAdmin();
    if (!List.of(admin.listNamespaces()).contains(namespace)) {
      admin.createNamespace(NamespaceDescriptor.create(namespace).build());
    }
    for (TableName name : admin.listTableNamesByNamespace(namespace)) {
      admin.disableTable(name);
      admin.deleteTable(name);
    }
    for (String paragraph : Files.readString(file).split("\n\n")) {
      List<String> lines = paragraph.lines().toList();
      TableDescriptor table = TableDescriptorBuilder.parseFrom(HEX.parseHex(lines.get(0)));
      admin.createTable(table);
      List<Put> puts = new ArrayList<>();
      for (String line : lines.subList(1, lines.size())) {
        String[] cell = line.split(",", -1);
        puts.add(
            new Put(HEX.parseHex(cell[0]))
                .addColumn(
                    HEX.parseHex(cell[1]),
                    HEX.parseHex(cell[2]),
                    Long.parseLong(cell[3]),
                    HEX.parseHex(cell[4])));
      }
      connection.getTable(table.getTableName()).put(puts);
    }
  }
}

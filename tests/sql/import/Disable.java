import java.io.IOException;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptor;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;

/** Prints a table's families with their compression, and disables it. The shell is far slower. */
public final class Disable {
  public static void main(String[] arguments) throws IOException {
    TableName name = TableName.valueOf(arguments[0]);
    try (Connection connection = ConnectionFactory.createConnection();
        Admin admin = connection.getAdmin()) {
      for (ColumnFamilyDescriptor family : admin.getDescriptor(name).getColumnFamilies()) {
        System.out.println(family.getNameAsString() + "=" + family.getCompressionType());
      }
      admin.disableTable(name);
    }
  }
}

import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.security.access.Permission;
import org.apache.hadoop.hbase.security.access.UserPermission;

/** NAMESPACE,USER=RIGHTS,...: create_namespace and grant, without the shell's slow start. */
public final class Grant {
  public static void main(String[] arguments) throws Exception {
    try (Connection connection = ConnectionFactory.createConnection();
        Admin admin = connection.getAdmin()) {
      for (String argument : arguments) {
        String[] words = argument.split("[,=]");
        admin.createNamespace(NamespaceDescriptor.create(words[0]).build());
        for (int i = 1; i < words.length; i += 2) {
          Permission rights =
              Permission.newBuilder(words[0]).withActionCodes(words[i + 1].getBytes()).build();
          admin.grant(new UserPermission(words[i], rights), false);
        }
      }
    }
    Runtime.getRuntime().halt(0);
  }
}

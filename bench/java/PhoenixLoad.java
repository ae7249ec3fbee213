import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.HexFormat;
import java.util.List;
import java.util.Properties;
import java.util.function.Function;

/**
 * Loads order lines into a Phoenix table with a global index.
 *
 * <p>The arguments are the file, the rows to a commit, the table's options, and "tuned" or
 * "default". The file has tabs, texts in hex, and the word NULL. It prints the seconds, then what
 * Phoenix finds: the rows, the sum of quantity * unit_price, and the index's entries.
 */
public final class PhoenixLoad {
  private static final int WARM_UP_ROWS = 50_000;
  private static final Function<String, Object> TEXT =
      hex -> new String(HexFormat.of().parseHex(hex), StandardCharsets.UTF_8);
  private static final List<Function<String, Object>> PARSERS =
      List.of(Long::valueOf, TEXT, TEXT, TEXT, Integer::valueOf, Timestamp::valueOf,
          BigDecimal::new, Integer::valueOf, TEXT);

  public static void main(String[] arguments) throws IOException, SQLException {
    List<Object[]> rows = Files.lines(Path.of(arguments[0])).map(PhoenixLoad::parse).toList();
    int commitRows = Integer.parseInt(arguments[1]);
    Properties settings = new Properties();
    String options = arguments[2];
    if (arguments[3].equals("tuned")) {
      // By default, a commit goes to HBase 100 rows at a time.
      settings.setProperty("phoenix.mutate.batchSize", arguments[1]);
      // The client then stops asking whether the table has been altered.
      options += ", UPDATE_CACHE_FREQUENCY='NEVER'";
    }
    try (Connection connection = DriverManager.getConnection("jdbc:phoenix", settings);
        Statement sql = connection.createStatement()) {
      create(sql, "warm_up", options);
      load(connection, "warm_up", rows.subList(0, Math.min(WARM_UP_ROWS, rows.size())), commitRows);
      sql.execute("DROP TABLE warm_up");

      create(sql, "order_line", options);
      long start = System.nanoTime();
      load(connection, "order_line", rows, commitRows);
      System.out.println((System.nanoTime() - start) / 1e9);
      print(sql, "SELECT /*+ NO_INDEX */ COUNT(*) FROM order_line");
      print(sql, "SELECT SUM(quantity * unit_price) FROM order_line");
      print(sql, "SELECT COUNT(*) FROM order_line_by_customer");
      sql.execute("DROP TABLE order_line");
    }
    // The driver's threads would keep the process alive.
    Runtime.getRuntime().halt(0);
  }

  private static Object[] parse(String line) {
    String[] fields = line.split("\t", -1);
    Object[] row = new Object[fields.length];
    for (int i = 0; i < row.length; i++) {
      row[i] = fields[i].equals("NULL") ? null : PARSERS.get(i).apply(fields[i]);
    }
    return row;
  }

  private static void create(Statement sql, String table, String options) throws SQLException {
    sql.execute(
        """
        CREATE TABLE %s (
          line_id BIGINT NOT NULL, invoice_no VARCHAR(10), stock_code VARCHAR(16),
          description VARCHAR(64), quantity INTEGER, create_time TIMESTAMP NOT NULL,
          unit_price DECIMAL(10, 3), customer_id INTEGER, country VARCHAR(32)
          CONSTRAINT pk PRIMARY KEY (line_id, create_time)
        ) %s"""
            .formatted(table, options));
    sql.execute("CREATE INDEX %s_by_customer ON %<s (customer_id, create_time)".formatted(table));
  }

  private static void load(Connection connection, String table, List<Object[]> rows, int commitRows)
      throws SQLException {
    String text = "UPSERT INTO " + table + " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    try (PreparedStatement upsert = connection.prepareStatement(text)) {
      int sent = 0;
      for (Object[] row : rows) {
        for (int i = 0; i < row.length; i++) {
          upsert.setObject(i + 1, row[i]);
        }
        upsert.executeUpdate();
        if (++sent % commitRows == 0) {
          connection.commit();
        }
      }
      connection.commit();
    }
  }

  private static void print(Statement sql, String query) throws SQLException {
    try (ResultSet answer = sql.executeQuery(query)) {
      answer.next();
      System.out.println(answer.getBigDecimal(1).toPlainString());
    }
  }
}

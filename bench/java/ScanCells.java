import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Times scans of the family cf of the table that is its argument, one for each line of input.
 *
 * <p>A line is "family" to ask for all cells or "columns" to ask for them by name, then words like
 * quantity=sum. A column's total is the "sum" of its digits read as one number, the "length" of its
 * cells, the "max" of those numbers, or 0 for "none". It answers with the seconds and the totals.
 */
public final class ScanCells {
  private static final byte[] FAMILY = Bytes.toBytes("cf");

  private enum Kind { SUM, LENGTH, MAX, NONE }

  private static final class Total {
    final byte[] qualifier;
    final Kind kind;
    long value;

    Total(String word) {
      String[] parts = word.split("=");
      qualifier = Bytes.toBytes(parts[0]);
      kind = Kind.valueOf(parts[1].toUpperCase());
    }

    void add(Cell cell) {
      switch (kind) {
        case SUM -> value += number(cell);
        case LENGTH -> value += cell.getValueLength();
        case MAX -> value = Math.max(value, number(cell));
        case NONE -> {}
      }
    }
  }

  public static void main(String[] arguments) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    try (Connection connection = ConnectionFactory.createConnection();
        Table table = connection.getTable(TableName.valueOf(arguments[0]))) {
      for (String line; (line = input.readLine()) != null; ) {
        String[] words = line.split(" ");
        List<Total> totals = Arrays.stream(words).skip(1).map(Total::new).toList();
        long start = System.nanoTime();
        scan(table, words[0].equals("family"), totals.toArray(Total[]::new));
        StringBuilder answer = new StringBuilder().append((System.nanoTime() - start) / 1e9);
        totals.forEach(total -> answer.append(' ').append(total.value));
        System.out.println(answer);
      }
    }
  }

  private static void scan(Table table, boolean wholeFamily, Total[] totals) throws IOException {
    // In the order of a row's cells, so that one pass matches them.
    Arrays.sort(totals, Comparator.comparing(total -> total.qualifier, Bytes.BYTES_COMPARATOR));
    // Batches are 2 MB by default. Prefetching lets the server work while the client does.
    Scan scan = new Scan().addFamily(FAMILY).setAsyncPrefetch(true);
    if (!wholeFamily) {
      for (Total total : totals) {
        scan.addColumn(FAMILY, total.qualifier);
      }
    }
    try (ResultScanner rows = table.getScanner(scan)) {
      for (Result row : rows) {
        int next = 0;
        for (Cell cell : row.rawCells()) {
          while (!CellUtil.matchingQualifier(cell, totals[next].qualifier)) {
            next++;
          }
          totals[next++].add(cell);
        }
      }
    }
  }

  /** Read in place, with no String made. Points, dashes and colons inside are passed over. */
  private static long number(Cell cell) {
    byte[] bytes = cell.getValueArray();
    int start = cell.getValueOffset();
    int end = start + cell.getValueLength();
    long number = 0;
    for (int at = start; at < end; at++) {
      if (bytes[at] >= '0' && bytes[at] <= '9') {
        number = number * 10 + (bytes[at] - '0');
      }
    }
    return bytes[start] == '-' ? -number : number;
  }
}

CREATE TABLE calls (
  phone   VARCHAR(20) CHARSET ascii NOT NULL,
  started DATETIME    NOT NULL,
  called  VARCHAR(20) NOT NULL,
  seconds INT         NOT NULL,
  PRIMARY KEY (phone, started),
  KEY by_time (started, phone)
) ENGINE=HBASE LAYOUT=CELLS HBASE_TABLE='NAMESPACE:calls'
  SPLITS='135,150,180' COMPRESSION=SNAPPY TTL=2592000;

-- Sixty numbers take turns to call, one every five minutes, for ten days.
CREATE TABLE untouched ENGINE=InnoDB
SELECT CONCAT(130 + seq % 60, '00000000') AS phone,
       TIMESTAMP'2024-03-01 00:00:00' + INTERVAL 5 * seq MINUTE AS started,
       CONCAT(130 + seq * 7 % 59, '00000000') AS called,
       10 + seq * 37 % 600 AS seconds
FROM seq_0_to_2879;

INSERT INTO calls SELECT * FROM untouched;

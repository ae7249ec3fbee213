-- One table of requests for each year, and a copy of each that stays in InnoDB.
CREATE TABLE access_log_2024 (
  id         BIGINT       NOT NULL AUTO_INCREMENT PRIMARY KEY,
  request_at DATETIME     NOT NULL,
  client     INET4        NOT NULL,
  path       VARCHAR(200) NOT NULL,
  status     SMALLINT     NOT NULL,
  bytes      INT,
  KEY by_time (request_at)
) ENGINE=InnoDB;

INSERT INTO access_log_2024
SELECT seq,
       '2024-01-01' + INTERVAL seq * 100 MINUTE,
       CONCAT('192.0.2.', CRC32(seq) % 250),
       CONCAT(ELT(1 + seq % 3, '/goods/', '/cart/', '/images/'), CRC32(seq) % 90),
       IF(seq % 41 = 0, 404, 200),
       IF(seq % 41 = 0, NULL, 500 + CRC32(seq) % 9000)
FROM seq_1_to_5000;

CREATE TABLE access_log_2023 LIKE access_log_2024;
INSERT INTO access_log_2023
SELECT id, request_at - INTERVAL 1 YEAR, client, path, status, bytes FROM access_log_2024;

CREATE TABLE access_log_2025 LIKE access_log_2024;
INSERT INTO access_log_2025
SELECT id, request_at + INTERVAL 1 YEAR, client, path, status, bytes FROM access_log_2024
WHERE request_at < '2024-08-01';

CREATE TABLE copy_2023 ENGINE=InnoDB SELECT * FROM access_log_2023;
CREATE TABLE copy_2024 ENGINE=InnoDB SELECT * FROM access_log_2024;
CREATE TABLE copy_2025 ENGINE=InnoDB SELECT * FROM access_log_2025;

ANALYZE TABLE access_log_2023, access_log_2024, access_log_2025;

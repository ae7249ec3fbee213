CREATE TABLE orders (
  order_id   BIGINT         NOT NULL AUTO_INCREMENT PRIMARY KEY,
  user_id    INT            NOT NULL,
  seller_id  INT            NOT NULL,
  goods_id   INT            NOT NULL,
  amount     DECIMAL(10, 2) NOT NULL,
  status     ENUM('unpaid', 'shipped', 'completed') NOT NULL,
  created_at DATETIME       NOT NULL,
  -- The cold table gets the same indexes, unless the policy has cold_indexes.
  KEY by_user (user_id, created_at),
  KEY by_seller (seller_id, created_at),
  KEY by_goods (goods_id, created_at),
  KEY by_date (created_at)
) ENGINE=InnoDB;

-- Open orders are scattered over the year, so no partition could tell them from the rest.
INSERT INTO orders
SELECT seq, CRC32(seq) % 499, CRC32(seq) DIV 1000 % 199, CRC32(-seq) % 500,
       (100 + CRC32(seq) % 20000) / 100,
       CASE seq % 20 WHEN 0 THEN 'unpaid' WHEN 1 THEN 'shipped' ELSE 'completed' END,
       '2024-01-01' + INTERVAL seq * 100 MINUTE
FROM seq_1_to_5000;

CREATE TABLE untouched ENGINE=InnoDB SELECT * FROM orders;

CREATE TABLE ord_order (
  order_id    BIGINT   NOT NULL AUTO_INCREMENT,
  user_id     INT      NOT NULL,
  goods_id    INT      NOT NULL,
  order_price INT      NOT NULL DEFAULT 0,
  create_time DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (order_id, create_time),
  -- For paging through the hot months.
  KEY by_user (user_id, create_time, order_id)
) ENGINE=InnoDB
PARTITION BY LIST (YEAR(create_time) * 100 + MONTH(create_time)) (
  PARTITION p201601 VALUES IN (201601),
  PARTITION p201602 VALUES IN (201602),
  PARTITION p201603 VALUES IN (201603),
  PARTITION p201604 VALUES IN (201604),
  PARTITION p201605 VALUES IN (201605),
  PARTITION p201606 VALUES IN (201606),
  PARTITION p201607 VALUES IN (201607),
  PARTITION p201608 VALUES IN (201608),
  PARTITION p201609 VALUES IN (201609),
  PARTITION p201610 VALUES IN (201610),
  PARTITION p201611 VALUES IN (201611),
  PARTITION p201612 VALUES IN (201612)
);

-- One customer, with five orders on the 13th of each month.
INSERT INTO ord_order (user_id, goods_id, order_price, create_time)
SELECT 10000001, 11111110 + n.seq, 1000 * n.seq,
       '2016-01-13' + INTERVAL month.seq MONTH + INTERVAL n.seq HOUR + INTERVAL 10 * n.seq SECOND
FROM seq_0_to_11 month, seq_1_to_5 n
ORDER BY month.seq, n.seq;

CREATE TABLE untouched ENGINE=InnoDB SELECT * FROM ord_order;

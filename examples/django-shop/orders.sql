-- 200 customers, and an order every half hour from January 2024 to January 2025.
INSERT INTO shop_customer SELECT seq, CONCAT('Customer ', seq) FROM seq_1_to_200;

INSERT INTO shop_order (id, number, customer_id, placed, amount)
SELECT seq, CONCAT('N', seq), 1 + CRC32(seq) % 200, '2024-01-01' + INTERVAL seq * 30 MINUTE,
       seq * 37 % 500 / 2
FROM seq_1_to_19000;

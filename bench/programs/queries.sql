-- Fills, indexes, groups and rewrites a table in memory. The bench sets the parameter @rows.
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, note TEXT, amount INTEGER);

WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < @rows)
INSERT INTO orders
SELECT n, 'customer ' || (n * 7919 % 10007), printf('%.*c', n % 200 + 1, 'x'), n * 31 % 1000 FROM numbers;

CREATE INDEX by_customer ON orders (customer, amount);
SELECT count(*), sum(length(notes)) FROM (SELECT group_concat(upper(note)) AS notes FROM orders GROUP BY customer);
UPDATE orders SET note = replace(note, 'xx', 'yyy') || customer WHERE id % 3 = 0;
DELETE FROM orders WHERE id % 5 = 0;
SELECT count(DISTINCT lower(note)), sum(length(json_object('id', id, 'note', note))) FROM orders;

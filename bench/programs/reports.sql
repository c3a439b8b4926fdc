-- One transaction of pgbench: a sort, a hash join and an aggregate, on rows that it makes itself.
\set rows random(2000, 20000)
SELECT max(name) FROM (SELECT md5(n::text) AS name FROM generate_series(1, :rows) n ORDER BY 1 OFFSET 0) sorted;
SELECT count(*) FROM generate_series(1, :rows) a JOIN generate_series(1, :rows) b ON a::text = (b / 2)::text;
SELECT sum(length(items::text)) FROM (SELECT json_agg(n) AS items FROM generate_series(1, :rows) n GROUP BY n % 500) g;

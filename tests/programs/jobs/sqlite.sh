# shellcheck shell=bash
# A table is filled, indexed by a threaded sort, thinned out and checked.
"$@" sqlite3 -bail -init /dev/null -batch data.db <<'END'
PRAGMA synchronous = OFF;
PRAGMA threads = 2;
CREATE TABLE items AS SELECT value AS id, printf('%d%.*c', value * 7919 % 1000, value % 200, 'x') AS name
  FROM generate_series(1, 30000);
CREATE INDEX by_name ON items(name);
DELETE FROM items WHERE id % 3 = 0;
SELECT substr(name, 1, 1), count(*), length(group_concat(name)) FROM items GROUP BY 1;
VACUUM;
PRAGMA integrity_check;
END

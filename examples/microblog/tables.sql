-- A row key is the author and the time, as in 1001_1700000000000.
CREATE TABLE post (
  author VARBINARY(16), posted BIGINT, theme VARCHAR(40), content TEXT, photo VARCHAR(200),
  PRIMARY KEY (author, posted)
) ENGINE=HBASE LAYOUT=CELLS EXTERNAL=YES HBASE_TABLE='NAMESPACE_app:weibo-content'
  MAPPING=':key,:key,cf:theme,cf:content,cf:photo' KEY_SEPARATOR='_';

-- Two families of one HBase table, with a row for each cell.
CREATE TABLE followed (
  uid VARBINARY(16), other VARBINARY(16), value VARCHAR(16), PRIMARY KEY (uid, other)
) ENGINE=HBASE LAYOUT=CELLS EXTERNAL=YES HBASE_TABLE='NAMESPACE_app:relations'
  MAPPING=':key,:qualifier,cf1:';

CREATE TABLE follower (
  uid VARBINARY(16), other VARBINARY(16), value VARCHAR(16), PRIMARY KEY (uid, other)
) ENGINE=HBASE LAYOUT=CELLS EXTERNAL=YES HBASE_TABLE='NAMESPACE_app:relations'
  MAPPING=':key,:qualifier,cf2:';

-- A row for each version of a cell. Its value is a post's row key.
CREATE TABLE inbox (
  reader VARBINARY(16), author VARBINARY(16), delivered BIGINT, post VARCHAR(40),
  PRIMARY KEY (reader, author, delivered)
) ENGINE=HBASE LAYOUT=CELLS EXTERNAL=YES HBASE_TABLE='NAMESPACE_app:receive-content-email'
  MAPPING=':key,:qualifier,:timestamp,cf:';

CREATE VIEW timeline AS
SELECT i.reader, p.* FROM inbox i
JOIN post p ON p.author = i.author AND p.posted = CAST(SUBSTRING_INDEX(i.post, '_', -1) AS SIGNED);

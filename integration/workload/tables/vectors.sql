-- Embeddings of 384 floats: a million at scale 1. Every element is a hash of its place, so none repeats or compresses.
CREATE TABLE documents AS
SELECT i AS id, (hash(i) % 10)::INTEGER AS topic,
  list_transform(range(384), lambda k: ((hash(i * 384 + k) % 16777216)::INTEGER - 8388608) / 8388608)::FLOAT[] AS embedding
FROM range((1000000 * $scale)::BIGINT) AS r(i);

-- Searches for the ten embeddings that are nearest to a constant one. Parquet holds them as lists.

-- name: cosine
SELECT id, array_cosine_similarity(
  embedding::FLOAT[384], list_transform(range(384), lambda k: (k * 37 % 101 - 50) / 50)::FLOAT[384]) AS similarity
FROM documents ORDER BY similarity DESC, id LIMIT 10;

-- name: euclidean
SELECT id, embedding <-> list_transform(range(384), lambda k: (k * 37 % 101 - 50) / 50)::FLOAT[] AS distance
FROM documents ORDER BY distance, id LIMIT 10;

-- name: filtered
SELECT id, array_negative_inner_product(
  embedding::FLOAT[384], list_transform(range(384), lambda k: (k * 37 % 101 - 50) / 50)::FLOAT[384]) AS distance
FROM documents WHERE topic < 3 ORDER BY distance, id LIMIT 10;

-- name: with_vectors
SELECT id, embedding FROM documents
ORDER BY embedding <=> list_transform(range(384), lambda k: (k * 37 % 101 - 50) / 50)::FLOAT[], id LIMIT 10;

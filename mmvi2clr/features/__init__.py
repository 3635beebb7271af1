"""An encoder and videos in, `Embeddings` out: the one pass, its cache, and what made the rows."""

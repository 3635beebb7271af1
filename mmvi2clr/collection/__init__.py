"""The work behind the commands that take a whole collection of videos, or its embeddings."""

"""Files, and the blobs that hold whatever is too large for a document."""

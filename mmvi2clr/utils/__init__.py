"""Files, the cache, errors, old formats, and workarounds for faults upstream."""

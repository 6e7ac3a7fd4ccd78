"""The sweep: tiling, reuse of prefixes, threads and devices. The only part of it tuned for speed."""

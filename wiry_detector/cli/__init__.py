"""The `wiry` command: parse, call, print."""

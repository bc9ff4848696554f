"""The programs that are recorded. Each `build` returns a function that runs one step."""

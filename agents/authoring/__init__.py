"""Reading and writing agents: Markdown files, Python modules and the examples in both."""

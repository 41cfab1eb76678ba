"""Links to other systems: secrets, HTTP Funcs, MCP servers and remote agents."""

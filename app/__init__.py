"""Settings, wiring, and the ways in: command line, HTTP, MCP and dashboard."""

"""The ways in for bots: HTTP, MCP, their tokens and rights, and the dashboard."""

"""What a caller may ask and report, whether it comes by HTTP or by MCP."""

"""The live dashboard: a static page, and the routes that feed it."""

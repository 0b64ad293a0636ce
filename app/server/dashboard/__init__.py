"""The dashboard is a static page, and the routes that give it data."""

"""Tells the owner what needs attention, through Apprise. See docs/alerts.md."""

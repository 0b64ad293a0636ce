"""The two logs, and everything that folds them or reads them. See docs/delivery.md."""

"""Answers about a desk: why it decided so, what another policy would do, whether the veto helps."""

"""The model advisor: a capped loop that turns a review into a verdict, and the digest."""

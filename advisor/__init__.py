"""The advisor asks a language model for verdicts and digests, within the policy's caps."""

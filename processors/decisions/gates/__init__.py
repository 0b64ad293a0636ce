"""Each gate is a function from a question to a finding."""

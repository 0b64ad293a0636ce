"""This package defines the events, the policy, their Avro files and the codec."""

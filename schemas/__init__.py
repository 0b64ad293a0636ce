"""Event models, the policy, their Avro files and the codec."""

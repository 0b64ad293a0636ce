"""Real Apache Kafka on this machine, and the files that deploy the whole stack."""

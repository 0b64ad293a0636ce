"""This package runs Apache Kafka locally, and holds the files that deploy the whole stack."""

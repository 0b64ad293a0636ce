"""These settings say how to reach Kafka. Importing them loads no Kafka client."""

import ssl
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from ..schemas.errors import BadInput
from .log import Topic


class KafkaConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    bootstrap: str = Field(min_length=1)  # host:port, several with commas
    prefix: str = Field("hotstove", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    # These two apply when the topics are created. Replication defaults to 3, or to every broker.
    partitions: int = Field(8, ge=1, le=10_000)
    replication: int | None = Field(None, ge=1)
    tls: bool = False  # implied by a certificate file
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    username: str | None = None
    password: SecretStr | None = None
    timeout_s: float = Field(30, gt=0)  # how long a request is retried while a broker is away
    session_timeout_s: float = Field(10, ge=1)  # how long a silent worker keeps its partitions

    @model_validator(mode="after")
    def _login_is_whole(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("a Kafka login needs both a username and a password")
        return self

    def topic(self, topic: Topic) -> str:
        return f"{self.prefix}.{topic}"

    @property
    def group(self) -> str:
        return f"{self.prefix}.workers"

    def client_options(self) -> dict[str, Any]:
        """Return the settings that connect any confluent-kafka client."""
        tls = self.tls or self.ca_file is not None or self.cert_file is not None
        if tls:
            self._require_readable_certificates()
        protocol = "SSL" if tls else "PLAINTEXT"
        system = ssl.get_default_verify_paths()
        options = {
            "bootstrap.servers": self.bootstrap,
            "client.id": "hotstove",
            "security.protocol": f"SASL_{protocol}" if self.username else protocol,
            "ssl.ca.location": self.ca_file or system.cafile or system.capath,
            "ssl.certificate.location": self.cert_file,
            "ssl.key.location": self.cert_file and (self.key_file or self.cert_file),
            "sasl.mechanism": self.sasl_mechanism,
            "sasl.username": self.username,
            "sasl.password": self.password.get_secret_value() if self.password else None,
            "allow.auto.create.topics": False,  # They would get the cluster's default retention.
            "enable.metrics.push": False,
            "reconnect.backoff.ms": 20,  # Half of it passes before a client's second connection.
            "reconnect.backoff.max.ms": 500,
        }
        return {name: str(value) for name, value in options.items() if value is not None}

    def _require_readable_certificates(self) -> None:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
        except OSError as error:
            raise BadInput(
                f"Kafka's certificate files cannot be read ({error}); each must be a PEM file"
            ) from None

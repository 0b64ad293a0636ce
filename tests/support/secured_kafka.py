from hotstove.infra.java import JavaKafka
from hotstove.infra.node import HOST, free_port


class SecuredKafka(JavaKafka):
    """A broker with a second listener, which takes SASL PLAIN over TLS.

    `pem` holds the broker's unencrypted PKCS #8 key, followed by its certificate.
    """

    def __init__(self, folder, username, password, pem):
        super().__init__(folder, free_port())
        self.secure_bootstrap = f"{HOST}:{free_port()}"
        self._login = f'user_{username}="{password}"'
        self._pem = pem

    def properties(self):
        plain, listener = super().properties(), f",SASL_SSL://{self.secure_bootstrap}"
        return plain | {
            "listeners": plain["listeners"] + listener,
            "advertised.listeners": plain["advertised.listeners"] + listener,
            "listener.security.protocol.map": (
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(self._pem.resolve()),
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f"org.apache.kafka.common.security.plain.PlainLoginModule required {self._login};"
            ),
        }

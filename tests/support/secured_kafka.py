from hotstove.infra.java import JavaKafka
from hotstove.infra.node import HOST, free_port


class SecuredKafka(JavaKafka):
    """A broker with a second listener, which takes SASL over TLS.

    `pem` holds the broker's unencrypted PKCS #8 key, followed by its certificate. Clients must
    show a certificate that `client_ca` signed. SCRAM logins are added with an admin client.
    """

    def __init__(self, folder, username, password, pem, client_ca):
        super().__init__(folder, free_port())
        self.secure_bootstrap = f"{HOST}:{free_port()}"
        self._login = f'user_{username}="{password}"'
        self._pem = pem
        self._client_ca = client_ca

    def properties(self):
        plain, listener = super().properties(), f",SASL_SSL://{self.secure_bootstrap}"
        scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        return plain | {
            "listeners": plain["listeners"] + listener,
            "advertised.listeners": plain["advertised.listeners"] + listener,
            "listener.security.protocol.map": (
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(self._pem.resolve()),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(self._client_ca.resolve()),
            "listener.name.sasl_ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f"org.apache.kafka.common.security.plain.PlainLoginModule required {self._login};"
            ),
        }

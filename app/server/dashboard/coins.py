"""An answer names coins by their addresses, and brings the labels that the page shows for them."""

from typing import Any

from ....processors.chains.labels import labels_in
from ....streams.desk import Desk


def with_coins(answer: dict[str, Any], desk: Desk) -> dict[str, Any]:
    """Labels only the coins that the answer names, since the desk's others tell what is held."""
    return answer | {"coins": labels_in(desk.state, answer)}

"""The Fear & Greed index becomes the same observation, from a file or from its feed."""

from ..schemas.knowledge import Observation


def fear_greed(time: int, index: float, label: str = "") -> Observation:
    if not 0 <= index <= 100:
        raise ValueError(f"a Fear & Greed value lies between 0 and 100, and this is {index:g}")
    return Observation(
        time=time,
        source="intel_feed",
        key="fear_greed",
        text=f"Fear & Greed index (alternative.me): {index:g} of 100"
        + (f", {label}." if label else "."),
        category="regime",
        values={"index": index},
    )

"""hotstove gives trading agents a memory that can say no."""

__version__ = "0.1.0"

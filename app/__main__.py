"""`python -m hotstove.app` is the `hotstove` command."""

from .cli import main

if __name__ == "__main__":
    main()

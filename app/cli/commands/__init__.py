"""One module for each command. It holds a function `run`, or a Typer `app` of subcommands."""

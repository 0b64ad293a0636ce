"""`hotstove mcp` as a process, under the SDK's own client."""

import sys
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters


@asynccontextmanager
async def connected(cli, *arguments, **options):
    command = ["-m", "hotstove.app", "mcp", *arguments]
    server = StdioServerParameters(
        command=sys.executable, args=command, env=cli.env, cwd=cli.folder
    )
    async with Client(server, **options) as client:
        yield client

"""`grasp serve --mcp` under the official Python client. GRASP names the program."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


def dump(model):
    return model.model_dump(by_alias=True, mode="json")


async def check(folder):
    arguments = ["serve", "--mcp", "--no-config", "-m", f"/data:{folder}:ro", "-m", "/work:memfs"]
    server = StdioServerParameters(command=os.environ["GRASP"], args=arguments)
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()

        async def shell(command, **more):
            return dump(await session.call_tool("shell", {"command": command, **more}))

        [tool] = (await session.list_tools()).tools
        assert tool.name == "shell" and "/data (host, ro)" in tool.description

        await shell("cd /work; greeting=hello")
        assert (await shell("echo $greeting $PWD"))["content"][0]["text"] == "hello /work\n"
        failed = await shell("cat nope")
        assert failed["content"][0]["text"].endswith("[exit code: 1]") and not failed["isError"]
        assert failed["structuredContent"]["errors"] == [{"kind": "not_found", "path": "/work/nope"}]
        assert (await shell("sleep 9", timeout_ms=50))["structuredContent"]["exit_code"] == 124

        # Calls run one at a time, so the next is answered only if this one is really stopped.
        endless = asyncio.create_task(shell("touch started; sleep 1000"))
        while not any(str(file.uri).endswith("started") for file in await all_resources(session)):
            await asyncio.sleep(0.01)
        endless.cancel()
        assert (await asyncio.wait_for(shell("echo $greeting"), 20))["content"][0]["text"] == "hello\n"

        files = await all_resources(session)
        assert len(files) == 1202
        odd = next(file for file in files if "caf" in file.name)
        assert (await session.read_resource(odd.uri)).contents[0].text == "menu\n"


async def all_resources(session):
    from mcp.types import PaginatedRequestParams

    files, cursor = [], None
    while True:
        page = await session.list_resources(params=PaginatedRequestParams(cursor=cursor))
        files += page.resources
        if not (cursor := dump(page)["nextCursor"]):
            return files


with tempfile.TemporaryDirectory() as name:
    for number in range(1200):
        Path(name, f"f{number}").touch()
    Path(name, "café #1.txt").write_text("menu\n")
    asyncio.run(check(name))
print("the official MCP client agrees", file=sys.stderr)

"""Installs one conda-forge package: `python -m breeze.cli.launcher.conda SPEC PREFIX CACHE`.

This runs as a process of its own, because py-rattler can crash as the interpreter exits.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(spec: str, prefix: Path, cache: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty()
    )


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except Exception as error:
        print(error, flush=True)
        status = 1
    os._exit(status)

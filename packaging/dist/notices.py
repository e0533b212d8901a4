"""Prints the licence of everything that is built into the executables. Each text stands once."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

LICENCE_FILE = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense|ofl)", re.IGNORECASE)

# Below a crate's own, for the fonts and C libraries that it carries.
PLACES = ["*", "*/*", "*/*/*"]


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def shipped() -> list[Any]:
    tree = cargo("tree", "--package=lumbridge", "--edges=normal,no-proc-macro", "--prefix=none")
    used = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [it for it in packages if it["source"] and f"{it['name']} v{it['version']}" in used]


def texts(folder: Path) -> list[str]:
    paths = sorted(path for place in PLACES for path in folder.glob(place))
    wanted = [it for it in paths if LICENCE_FILE.match(it.name) and it.suffix != ".rs"]
    return [it.read_text(errors="replace").strip() for it in wanted if it.is_file()]


def main() -> None:
    users: dict[str, list[str]] = defaultdict(list)
    print("Lumbridge is built with the following. The texts of their licences come after.\n")
    for package in shipped():
        name = f"{package['name']} {package['version']}"
        facts = [package["license"], ", ".join(package["authors"]), package["repository"]]
        print(f"{name}: {'; '.join(filter(None, facts))}")
        for text in dict.fromkeys(texts(Path(package["manifest_path"]).parent)):
            users[text].append(name)
    for text, names in users.items():
        print(f"\n{'=' * 100}\n{', '.join(names)}\n\n{text}")


if __name__ == "__main__":
    main()

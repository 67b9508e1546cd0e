"""Fails if too much code outside host/src/tasks compares the task, and does not ask its traits."""

import re
import sys
from pathlib import Path

LIMIT = 15
TASKS = "|".join(path.stem for path in Path("host/src/tasks").glob("*.cpp"))
COMPARISONS = {
    ".py": rf"""(?:[=!]=|\bin \((?:None, )?) ?"(?:{TASKS})"|"(?:{TASKS})" ?[=!]=""",
    ".cpp": r"(?:[=!]=|case) Task::\w+|Task::\w+ [=!]=",
}
COMPARISONS |= dict.fromkeys([".hpp", ".cu", ".cuh"], COMPARISONS[".cpp"])
# The reference shares no code with the engine, and so has tasks of its own.
EXEMPT = ("host/src/tasks", "host/reference")


def main() -> None:
    places = [
        f"{path}:{number}: {line.strip()}"
        for folder in ("host", "kernels")
        for path in sorted(Path(folder).rglob("*"))
        if path.suffix in COMPARISONS and not any(map(path.is_relative_to, EXEMPT))
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if re.search(COMPARISONS[path.suffix], line) and "task" in line.lower()
    ]
    if len(places) > LIMIT:
        sys.exit("\n".join([*places, f"{len(places)} places compare the task; {LIMIT} may"]))
    print(f"{len(places)} places compare the task")


if __name__ == "__main__":
    main()

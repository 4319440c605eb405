"""`accuracy.py SCORER` fails if accuracy falls below its floors.

The shipped model was fitted on these pairs, so this catches regressions and measures nothing.
"""

import re
import subprocess
import sys
from pathlib import Path

SCAN = "streamdedup scan {}"
BARE = f"{SCAN} --field source=absent --field published=absent"
FLOORS = {
    SCAN: {
        ("news", "f1"): 0.935,
        ("news", "precision"): 0.975,
        ("more-news", "f1"): 0.95,
        ("more-news", "precision"): 0.97,
        ("crawls", "f1"): 0.925,
        ("crawls", "precision"): 0.96,
        ("summaries", "f1"): 0.895,
        ("summaries", "precision"): 0.95,
        ("more-summaries", "f1"): 0.94,
        ("more-summaries", "precision"): 0.97,
        ("more-feeds", "f1"): 0.89,
        ("more-feeds", "precision"): 0.92,
        ("ocr", "recall"): 0.985,
        ("pages", "recall"): 0.98,
        ("counter-ur", "f1"): 0.76,
    },
    BARE: {("news", "f1"): 0.925},
}
MOST_STRAYS = 0.002
MOST_FALSE_MERGES = {"finance-en": 4}
THREAD_FLOORS = {("pairs", "precision"): 0.82, ("pairs", "f1"): 0.775, ("roundups-en", "f1"): 0.88}


def rows_in(output: str) -> dict[str, dict[str, str]]:
    lines = output.splitlines()
    return {line.split()[0]: dict(re.findall(r"(\w+) +([\d./]+)", line)) for line in lines}


runs = {
    command: subprocess.Popen(
        [sys.executable, sys.argv[1], "--run", command, *(["news"] if command == BARE else [])],
        stdout=subprocess.PIPE,
        text=True,
    )
    for command in FLOORS
}
failures = []
for command, run in runs.items():
    output = run.communicate()[0]
    print(command, output, sep="\n")
    if run.returncode:
        sys.exit("the scorer failed")
    rows = rows_in(output)
    failures += [
        f"{command}: {row} {measure} is {rows[row][measure]}, under {floor}"
        for (row, measure), floor in FLOORS[command].items()
        if float(rows[row][measure]) < floor
    ]
    for row in MOST_FALSE_MERGES.keys() & rows.keys():
        if int(rows[row]["false"].partition("/")[0]) > MOST_FALSE_MERGES[row]:
            failures.append(f"{command}: {row} has {rows[row]['false']} false merges")
    strays, links = map(int, rows["news"]["strays"].split("/"))
    if strays >= MOST_STRAYS * links:
        failures.append(f"{command}: {strays} of {links} links are strays")
scorer = [sys.executable, Path(sys.argv[1]).with_name("score_threads.py")]
print(output := subprocess.run(scorer, stdout=subprocess.PIPE, text=True, check=True).stdout)
rows = rows_in(output)
failures += [
    f"threads: {row} {measure} is {rows[row][measure]}, under {floor}"
    for (row, measure), floor in THREAD_FLOORS.items()
    if float(rows[row][measure]) < floor
]
cases = Path(sys.argv[1]).with_name("check_cases.py")
for group in ("verdicts", "follow-ups"):
    if subprocess.run([sys.executable, cases, group], check=False).returncode:
        failures.append(f"a small file in {group} gets the wrong verdict")
sys.exit("\n".join(failures) or 0)

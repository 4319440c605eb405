"""Print the example feeds over and over, about ten articles a second, to keep a dashboard alive.

Each round swaps the letters anew, so its stories are new while its copies stay copies.
"""

import itertools
import json
import random
import time
from pathlib import Path

files = [Path(__file__).with_name(name) for name in ("feed.jsonl", "other_reports.jsonl")]
lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
articles = [json.loads(line) for line in lines]

for round_number in itertools.count(int(time.time())):
    swaps = {}
    for lang in {article["lang"] for article in articles}:
        text = "".join(a["title"] + a["text"] for a in articles if a["lang"] == lang)
        letters = sorted({letter for letter in text if letter.isalpha() and not letter.isupper()})
        shuffled = random.sample(letters, len(letters))
        swaps[lang] = str.maketrans("".join(letters), "".join(shuffled))
    for article in articles:
        swapped = {
            name: article[name].translate(swaps[article["lang"]]) for name in ("title", "text")
        }
        print(json.dumps(article | swapped | {"id": f"{article['id']}/{round_number}"}), flush=True)
        time.sleep(random.expovariate(10))

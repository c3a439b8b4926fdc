"""What Python programs spend their allocations on: dictionaries, strings, JSON, regular expressions, sorting."""

import collections
import json
import re
import sys

RECORDS_PER_ROUND = 20_000


def run_round(first: int, count: int) -> int:
    records = [
        {"id": number, "name": f"user {number * 7919 % 10007}", "tags": [f"tag{tag}" for tag in range(number % 9)]}
        for number in range(first, first + count)
    ]
    text = json.dumps(records)
    by_name = collections.defaultdict(list)
    for record in sorted(json.loads(text), key=lambda record: record["name"]):
        by_name[record["name"]].append(record)
    return len(by_name) + len(collections.Counter(re.findall(r"\w+", text)))


if __name__ == "__main__":
    total = int(sys.argv[1])
    print(sum(run_round(at, min(RECORDS_PER_ROUND, total - at)) for at in range(0, total, RECORDS_PER_ROUND)))

"""Loads many records, keeps a few, and shows how much memory stays with the process."""

import mmap
from pathlib import Path


def resident_mib() -> int:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * mmap.PAGESIZE // 2**20


def main() -> None:
    records = [{"id": number, "text": str(number) * 100} for number in range(200_000)]
    loaded = resident_mib()
    records = records[::1000]
    print(f"{loaded} MiB with all records, {resident_mib()} MiB with the {len(records)} that are kept")


if __name__ == "__main__":
    main()

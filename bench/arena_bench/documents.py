"""Documents for the real programs to read. Each is written on first use, and removed at exit."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path


def _order(number: int) -> str:
    items = "".join(
        f'<item code="{number * 31 % 1000 + item}">part {item} &amp; box</item>' for item in range(number % 7)
    )
    customer = f"<customer>customer {number * 7919 % 10007}</customer>"
    return f'<order id="{number}">{customer}{items}<note>{"word " * (number % 40)}</note></order>\n'


@cache
def orders_in_xml(count: int) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="arena-bench-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = folder / "orders.xml"
    with path.open("w") as document:
        document.write("<orders>\n")
        document.writelines(map(_order, range(count)))
        document.write("</orders>\n")
    return path

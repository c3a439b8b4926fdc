"""Names as people type them."""


def fold(name: str) -> str:
    """The form in which names are compared: letter case does not count, and _ is -."""
    return name.strip().lower().replace("_", "-")

"""A number with its noun, for messages."""


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * int(count != 1)}"

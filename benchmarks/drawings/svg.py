"""What the benchmarks' drawings share."""

from html import escape

BLUE, ORANGE = "#1f6fb2", "#e08a1e"


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    position = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}"'
    return f"<text {position}>{escape(words)}</text>"


def print_picture(width: float, height: float, parts: list[str]) -> None:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    font = 'font-family="sans-serif" font-size="13"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>')
    print('<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", sep="\n")

"""The colours. Charts are drawn in the light ones, which the page swaps for CSS variables."""

# Name: (light, dark). Text has a contrast of 4.5 on `paper` and `page`, and marks have 3.
THEME = {
    "page": ("#f3f5f8", "#0e1319"),
    "paper": ("#ffffff", "#171e27"),
    "ink": ("#16202c", "#e8edf3"),
    "muted": ("#526070", "#a3b0c0"),
    "rule": ("#dde3ea", "#2e3947"),
    "grey": ("#8593a3", "#6b7a8c"),
    "tint": ("#dfeaf8", "#173350"),
    "blue": ("#1560bd", "#3fa9ff"),
    "orange": ("#c04f0a", "#ff8f2e"),
    "green": ("#0a7d5c", "#3ecf9f"),
    "purple": ("#8e44ad", "#cf9bf0"),
    "gold": ("#8f6c00", "#e6c84f"),
}
PAPER, INK, MUTED, RULE, GREY, TINT, BLUE, ORANGE, GREEN, PURPLE, GOLD = (
    light for name, (light, _) in THEME.items() if name != "page"
)
SERIES = (BLUE, ORANGE, GREEN, PURPLE, GOLD, INK)

"""The picture-naming test: its words, and the scorer of responses to them."""

# An attempt falls in one of the first six. Published profiles often leave omissions out.
CATEGORIES = ("correct", "semantic", "formal", "mixed", "unrelated", "nonword", "omission")
ATTEMPTS = CATEGORIES[:-1]

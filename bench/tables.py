"""Tables that print each row as it is measured, and give Markdown afterwards."""


def microseconds(seconds):
    if seconds is None:
        return "-"
    return f"{seconds * 1e6:.{1 if seconds < 1e-4 else 0}f}"


def times(ratio):
    return "-" if ratio is None else f"{ratio:.2f}x"


class Table:
    """`columns` maps each heading to its format, such as "<20" or ">8"."""

    def __init__(self, columns):
        self.columns = columns
        self.rows = []
        print()
        self._print(columns)

    def _print(self, cells):
        padded = (format(cell, spec) for cell, spec in zip(cells, self.columns.values(), strict=True))
        print("  ".join(padded).rstrip(), flush=True)

    def add(self, *cells):
        self.rows.append([str(cell) for cell in cells])
        self._print(self.rows[-1])

    def __str__(self):
        rule = ["--:" if spec.startswith(">") else "---" for spec in self.columns.values()]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in [self.columns, rule, *self.rows])

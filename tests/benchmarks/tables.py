"""Synthetic CSV files of any size."""

from tests.support import make_regression


def write_table(path, row_count, kind="clean"):
    with path.open("w") as stream:
        stream.write("x;y\n" if "commas" in kind else "x,y\n")
        for seed, first_row in enumerate(range(0, row_count, 100_000)):
            x, y = make_regression(min(100_000, row_count - first_row), seed=seed)
            lines = [
                f"{a:.6f},{b:.6f}\n" for a, b in zip(x[:, 0].tolist(), y.tolist(), strict=True)
            ]
            if "gaps" in kind:
                lines[::100] = ["1.5,NA\n"] * len(lines[::100])
            text = "".join(lines)
            stream.write(text.replace(",", ";").replace(".", ",") if "commas" in kind else text)

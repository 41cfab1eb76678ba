"""What the benchmarks share."""

from math import sqrt

Z = 1.96


def wilson(successes: int, n: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share."""
    if not n:
        return 0.0, 1.0
    centre = (successes + Z**2 / 2) / (n + Z**2)
    half = Z * sqrt(successes * (n - successes) / n + Z**2 / 4) / (n + Z**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def share(successes: int, n: int) -> str:
    """Such as "90/100 = 90.0% (82.6 to 94.5)"."""
    low, high = wilson(successes, n)
    return f"{successes}/{n} = {successes / max(n, 1):.1%} ({low * 100:.1f} to {high * 100:.1f})"

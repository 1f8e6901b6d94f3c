"""Writes figures.json: figures from SciPy and statsmodels, and by enumeration, for statistics_test.go.

    python figures.py > figures.json
"""

import itertools
import json
import random
from collections.abc import Callable, Iterable

import numpy
import scipy
import statsmodels
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

PASS_AT = 0.5

Tasks = list[list[float]]  # the scores of each task's runs


def estimate(values: numpy.ndarray) -> dict[str, float]:
    low, high = DescrStatsW(values).tconfint_mean()
    return {"mean": numpy.mean(values), "low": low, "high": high}


def pass_k(tasks: Tasks, k: int) -> dict[str, float]:
    """Tries every way to draw k of a task's runs."""
    draws = [list(itertools.combinations(numpy.array(runs) >= PASS_AT, k)) for runs in tasks if len(runs) >= k]

    def share(test: Callable[[Iterable[bool]], bool]) -> float:
        return numpy.mean([numpy.mean([test(draw) for draw in task]) for task in draws])

    return {"k": k, "pass_at_k": share(any), "pass_hat_k": share(all), "tasks": len(draws)}


def case(name: str, baseline: Tasks, variant: Tasks, ks: list[int]) -> dict[str, object]:
    shares = [numpy.array([numpy.mean(numpy.array(runs) >= PASS_AT) for runs in v]) for v in (baseline, variant)]
    scores = [numpy.array([numpy.mean(runs) for runs in v]) for v in (baseline, variant)]
    gains = shares[1] - shares[0]
    padded = numpy.append(gains, [-1, 1])
    low, high = stats.norm.interval(0.95, padded.mean(), stats.sem(padded, ddof=0))
    figures = {"name": name, "baseline": baseline, "variant": variant}
    if not ks:
        # Bonett and Price's own formula, from the table of pairs, must agree.
        n = len(gains) + 2
        won, lost = ((gains > 0).sum() + 1) / n, ((gains < 0).sum() + 1) / n
        reach = stats.norm.ppf(0.975) * numpy.sqrt((won + lost - (won - lost) ** 2) / n)
        assert numpy.allclose([low, high], [won - lost - reach, won - lost + reach])
        figures["wilson"] = proportion_confint(shares[1].sum(), len(gains), method="wilson")
    paired = stats.ttest_rel(scores[1], scores[0]).confidence_interval()
    return figures | {
        "mean_score": estimate(scores[1]),
        "repeats": [pass_k(variant, k) for k in ks],
        "rate_difference": {"mean": gains.mean(), "low": max(low, -1), "high": min(high, 1)},
        "score_difference": {"mean": (scores[1] - scores[0]).mean(), "low": paired.low, "high": paired.high},
    }


def drawn(repeats: list[int], skill: float) -> Tasks:
    return [[round(random.betavariate(skill, 2), 2) for _ in range(count)] for count in repeats]


random.seed(1)
cases = [case(f"{n} tasks", drawn([1] * n, 2), drawn([1] * n, 3), []) for n in (2, 3, 4, 5, 6, 40)]
cases.append(case("repeats", drawn([12] * 6, 2), drawn([12] * 6, 4), [2, 5, 10, 12]))
cases.append(case("uneven repeats", drawn([3, 1, 6, 2, 6], 2), drawn([6, 5, 1, 2, 4], 3), [2, 5, 6]))
source = json.dumps(f"SciPy {scipy.__version__}, statsmodels {statsmodels.__version__}")
print(f'{{"source": {source}, "cases": [\n' + ",\n".join(map(json.dumps, cases)) + "\n]}")

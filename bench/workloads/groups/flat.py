"""Maps, queries and a recurrence over long vectors."""

import math
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from suite import ALL, Array, Data, Job, Module, State, jax, jnp, length, torch

from groups.rows import RECURRENCE, recurrence_by_doubling, recurrence_inputs


def erf(m: Module, x: Array) -> Array:
    if m is torch or m is jnp:
        return m.erf(x) if m is torch else jax.lax.erf(x)
    if m is np and find_spec("scipy"):
        return import_module("scipy.special").erf(x)
    if m is np:
        return np.vectorize(math.erf)(x)
    return import_module("cupyx.scipy.special").erf(x)


def blackscholes(m: Module, spot: Array, strike: Array, years: Array) -> State:
    rate, volatility = 0.02, 0.3
    spread = volatility * m.sqrt(years)
    d1 = (m.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    present = strike * m.exp(-rate * years)
    call = spot * 0.5 * (1 + erf(m, d1 * 0.5**0.5)) - present * 0.5 * (1 + erf(m, d2 * 0.5**0.5))
    return call, call - spot + present


def line_items(d: Data) -> list[Array]:
    """The day, quantity, price and discount."""
    n = length(d)
    quantity, percent = (d.integers(n, *span, np.uint8).astype(np.float32) for span in ((1, 51), (0, 11)))
    return [d.integers(n, 0, 2526), quantity, d.uniform(n, 900, 100000), percent / 100]


def q6(m: Module, day: Array, quantity: Array, price: Array, discount: Array) -> Array:
    chosen = (day >= 730) & (day < 1095) & (discount > 0.045) & (discount < 0.075) & (quantity < 24)
    return m.where(chosen, price * discount, 0).sum()


def q1_inputs(d: Data) -> list[Array]:
    n = length(d)
    return [*line_items(d), d.uniform(n, 0, 0.08), *(d.integers(n, 0, kinds, np.uint8) for kinds in (3, 2))]


def q1_terms(m: Module, *columns: Array) -> tuple[Array, Sequence[Array]]:
    """Each item's group, which is 6 if it is left out, and what is summed."""
    day, quantity, price, discount, tax, flag, status = columns
    net = price * (1 - discount)
    return m.where(day <= 2436, 2 * flag + status, 6), (quantity, price, net, net * (1 + tax), discount)


def q1_by_bincount(m: Module, *columns: Array) -> State:
    group, terms = q1_terms(m, *columns)
    return tuple(m.bincount(group, term, 7)[:6] for term in (*terms, None))


def q1_by_masks(m: Module, *columns: Array) -> State:
    group, terms = q1_terms(m, *columns)
    masks = group == m.arange(6, dtype="uint8")[:, None]
    return *(m.where(masks, term, 0).sum(1) for term in terms), masks.sum(1)


def q1_by_sums(m: Module, *columns: Array) -> State:
    group, terms = q1_terms(m, *columns)
    sums = [m.stack([m.where(group == g, term, 0).sum() for g in range(6)]) for term in terms]
    return *sums, m.stack([(group == g).sum() for g in range(6)])


FLAT = [
    Job(
        "blackscholes",
        "flat",
        lambda d: [d.uniform(length(d), *span) for span in ((5, 30), (1, 100), (0.25, 10))],
        blackscholes,
        {ALL: blackscholes},
    ),
    Job("q6", "flat", line_items, q6, {ALL: q6}),
    *(
        Job(
            name,
            "flat",
            q1_inputs,
            q1_by_sums,
            {"torch": q1_by_bincount, "jax": q1_by_masks, "torch.compile jax:sums": q1_by_sums},
        )
        for name in ("q1", "q1-associative")
    ),
    Job("linrec", "flat", lambda d: recurrence_inputs(length(d), d), recurrence_by_doubling, RECURRENCE),
]

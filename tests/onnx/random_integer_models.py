"""Writes seeded random integer models, as DSL programs, into a folder: FOLDER COUNT.

They reach the corners of the stored format: every width of word, zero points, groups, dilation,
ties, saturation and sums past 53 bits.
"""

import math
import random
import sys
from collections.abc import Callable
from pathlib import Path

rng = random.Random(1)


def table(dtype: str, shape: list[int], values: list[int]) -> str:
    return f"{dtype}{shape} {{{', '.join(map(str, values))}}}"


def drawn(dtype: str, shape: list[int], low: int, high: int) -> str:
    return table(dtype, shape, [rng.randint(low, high) for _ in range(math.prod(shape))])


def word(bits: int) -> tuple[str, str]:
    """A format's element type and attributes."""
    signed = rng.random() < 0.5
    low = -(1 << (bits - 1)) if signed else 0
    zero = rng.choice([0, rng.randrange(low, low + (1 << bits))])
    size = next(size for size in (8, 16, 32) if bits <= size)
    attributes = f"bits={bits}, signed={str(signed).lower()}, scale={2.0 ** (2 - bits)}, zero={zero}"
    return f"{'i' if signed else 'u'}{size}", attributes


def words(name: str, shape: list[int], bits: int) -> str:
    dtype, attributes = word(bits)
    return f"input {name}: {dtype}{shape} word({attributes})\n"


def ties() -> str:
    return f"ties_to_even={rng.choice(['true', 'false'])}"


class Layer:
    """The geometry of a conv, fc or pool, and its input x."""

    def __init__(self, bits: int, least_rank: int = 0) -> None:
        rank = rng.randint(least_rank, 3)
        self.groups = rng.choice([1, 1, 2, 3])
        self.channels = rng.randint(1, 5)
        self.filters = self.groups * rng.randint(1, 4)
        self.kernel = [rng.randint(1, 3) for _ in range(rank)]
        self.fan_in = math.prod(self.kernel) * self.channels
        image = [rng.randint(5, 7) for _ in range(rank)]
        self.x = words("x", [rng.randint(1, 6), *image, self.groups * self.channels], bits)
        window = {
            "kernel": self.kernel,
            "stride": [rng.randint(1, 2) for _ in image],
            "dilation": [rng.randint(1, 2) for _ in image],
            "pad_before": [rng.randint(0, 2) for _ in image],
            "pad_after": [rng.randint(0, 2) for _ in image],
        }
        self.window = "".join(f"{key}={value}, " for key, value in window.items() if value)


def qconv() -> str:
    bits, weight_bits, multiplier_bits = rng.choice(
        [(8, 8, 31), (4, 8, 1), (8, 8, 2), (16, 16, 22), (12, 8, 1), (32, 16, 4), (16, 32, 4)]
    )
    layer = Layer(bits)
    filters = [layer.filters]
    limit = (1 << (weight_bits - 1)) - 1
    out_bits = rng.choice([5, 8, 16, 32])
    shift = max(bits + weight_bits + multiplier_bits - out_bits, 0)
    return (
        f"{layer.x}"
        f"w = {drawn(f'i{weight_bits}', [*layer.kernel, layer.channels, *filters], -limit, limit)}\n"
        f"b = {drawn('i64', filters, -1000, 1000)}\n"
        f"m = {drawn('i32', filters, 1, (1 << multiplier_bits) - 1)}\n"
        f"s = {drawn('i8', filters, max(shift - 2, 0), shift + 2)}\n"
        f"output qconv(x, w, b, m, s, {layer.window}groups={layer.groups}, "
        f"{word(out_bits)[1]}, {ties()})"
    )


def bmconv() -> str:
    layer = Layer(rng.randint(3, 8))
    steps = rng.choice([8, 16])
    shape = [layer.filters, 2, rng.randint(1, 4), rng.randint(1, 6)]
    weights = [rng.choice([255, *range(20)]) for _ in range(math.prod(shape))]
    log = [min(round(steps * math.log2(2 * i)), 255) if i else 0 for i in range(256)]
    exp = [round(2 ** (i / steps)) if i else 0 for i in range(8 * steps)]
    return (
        f"{layer.x}"
        f"i = {drawn('i32', shape, 0, 2 * layer.fan_in - 1)}\n"
        f"w = {table('u8', shape, weights)}\n"
        f"b = {drawn('i32', [layer.filters], -50, 50)}\n"
        f"s = {drawn('i8', [layer.filters], -3, 4)}\n"
        f"l = {table('u8', [256], log)}\n"
        f"e = {table('u8', [len(exp)], exp)}\n"
        f"output bmconv(x, i, w, b, s, l, e, {layer.window}groups={layer.groups}, "
        f"{word(rng.choice([8, 12]))[1]})"
    )


def rescale() -> str:
    bits, out_bits = rng.choice([8, 16, 32]), rng.choice([8, 16, 32])
    multiplier_bits = rng.choice([1, 24])
    multipliers = [rng.randint(-(1 << multiplier_bits), 1 << multiplier_bits) for _ in "xy"]
    shift = bits + multiplier_bits - out_bits + rng.randint(-2, 2)
    return (
        f"{words('x', [9, 13], bits)}{words('y', [1, 13], 8)}"
        f"output rescale(x, y, multiplier={multipliers}, shift={shift}, "
        f"{word(out_bits)[1]}, {ties()})"
    )


def qmul() -> str:
    bits, other_bits, out_bits = (rng.choice([8, 16, 30]) for _ in range(3))
    return (
        f"{words('x', [9, 13], bits)}{words('y', [9, 1], other_bits)}"
        f"output qmul(x, y, shift={max(bits + other_bits - out_bits, 0)}, {word(out_bits)[1]})"
    )


def qtable() -> str:
    bits, pieces = rng.choice([8, 16, 32]), rng.randint(2, 40)
    starts = sorted(rng.randrange(1 << (bits - 1)) for _ in range(pieces - 1))
    reach = 1 << (bits + 24)
    return (
        f"{words('x', [9, 13], bits)}"
        f"s = {table('i64', [pieces - 1], starts)}\n"
        f"o = {drawn('i64', [pieces], -reach, reach)}\n"
        f"m = {drawn('i32', [pieces], -(1 << 24), 1 << 24)}\n"
        f"output qtable(x, s, o, m, shift=25, {word(bits)[1]})"
    )


def softmax() -> str:
    bits = rng.choice([8, 16, 32])
    exp = [round(65535 * math.exp(-i / 8)) for i in range(48)]
    steps = [round(65535 * math.exp((i + 0.5) / 8)) for i in range(30)]
    attributes = f"bits={rng.choice([8, 16, 32])}, shift={bits - 6}"
    return (
        f"{words('x', [7, 11], bits)}"
        f"t = {table('u16', [48], exp)}\ns = {table('u32', [30], steps)}\n"
        f"output qsoftmax(x, t, {attributes}), qlogsoftmax(x, t, s, {attributes})"
    )


def convert() -> str:
    bits = rng.randint(1, 32)
    return f"input x: f32[40,9]\nq = quantize(x, {word(bits)[1]})\noutput q, dequantize(q)"


def pool() -> str:
    layer = Layer(rng.choice([4, 8, 16, 32]), least_rank=1)
    return f"{layer.x}output pool_max(x, {layer.window.rstrip(', ')})"


def main() -> None:
    kinds: list[Callable[[], str]] = [qconv, qconv, bmconv, bmconv, rescale, softmax, convert, pool]
    kinds += [qmul, qtable]
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(int(sys.argv[2])):
        kind = kinds[number % len(kinds)]
        (folder / f"{kind.__name__}_{number}.bmn").write_text(kind() + "\n")


if __name__ == "__main__":
    main()

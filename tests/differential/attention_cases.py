"""Attention in the forms of ONNX and of ONNX Runtime, and rotary embeddings."""

from typing import Any

import numpy as np
from draft import Draft, case


def lengths(g: Draft) -> tuple[int, int]:
    """Those of the queries and of the past. The longer ones take several parts of the keys."""
    return g.pick(1, 1, 2, 7, 33, 70), g.pick(0, 1, 20, 100, 700)


def trimmed(*inputs: str) -> list[str]:
    names = list(inputs)
    while not names[-1]:
        names.pop()
    return names


@case
def standard(g: Draft) -> list[str]:
    g.opset, g.judge = 25, "reference"
    dtype = g.pick(np.float32, np.float32, np.float32, np.float16, np.float64)
    batch, groups, group = g.between(1, 2), g.between(1, 2), g.between(1, 3)
    depth, value_depth = g.pick((16, 16), (64, 64), (32, 48), (5, 9))
    (queries, past), is_joined = lengths(g), g.chance()
    keys = g.pick(queries, queries, g.pick(3, 300))

    def heads(count: int, length: int, size: int, joined: bool) -> str:
        shape = [batch, length, count * size] if joined else [batch, count, length, size]
        return g.operand(g.floats(shape, dtype, -1, 1))

    pasts = [heads(groups, past, size, False) if past else "" for size in (depth, value_depth)]
    mask_shape = g.pick([], [groups * group], [batch, 1]) + [queries, past + keys]
    mask = g.pick(None, None, g.values(mask_shape, np.bool_), g.floats(mask_shape, dtype))
    valid = g.input(g.integers([batch], np.int64, 1, keys)) if not past and g.chance(0.3) else ""
    is_causal, softcap = g.between(0, 1), g.pick(None, None, 2.0)
    return g.node(
        "Attention",
        *trimmed(
            heads(groups * group, queries, depth, is_joined),
            heads(groups, keys, depth, is_joined),
            heads(groups, keys, value_depth, is_joined),
            "" if mask is None else g.operand(mask),
            *pasts,
            valid,
        ),
        outputs=g.pick(3, 4) if past else 1,
        is_causal=is_causal,
        q_num_heads=groups * group if is_joined else None,
        kv_num_heads=groups if is_joined else None,
        scale=g.pick(None, 0.5),
        softcap=softcap,
        left_window_size=g.pick(None, None, 0, 30),
        right_window_size=None if is_causal else g.pick(None, None, 3),
        # In mode 0 the judge caps the scores, although the specification does not.
        qk_matmul_output_mode=g.between(1 if softcap else 0, 3),
    )


@case
def rotary(g: Draft) -> list[str]:
    g.opset = 23
    batch, count, length, depth = g.between(1, 2), g.between(1, 3), g.size(), g.pick(4, 16, 40)
    rotated = g.pick(depth, depth // 2)
    x = g.operand(g.floats(g.pick([batch, count, length, depth], [batch, length, count * depth])))
    form = g.pick("positions", "angles", "microsoft", "first position")
    shape = [batch, length, rotated // 2] if form == "angles" else [50, rotated // 2]
    tables = [g.operand(g.floats(shape), 0.7) for _ in range(2)]
    positions = g.input(
        g.integers([1] if form == "first position" else [batch, length], np.int64, 0, 15)
    )
    settings: dict[str, Any] = {
        "interleaved": g.between(0, 1),
        "num_heads": count,
        "rotary_embedding_dim": rotated if rotated < depth else None,
    }
    if form in ("positions", "angles"):
        return g.node(
            "RotaryEmbedding", x, *tables, *[positions][: form == "positions"], **settings
        )
    return g.node("com.microsoft.RotaryEmbedding", x, positions, *tables, **settings)


@case
def tensor_scatter(g: Draft) -> list[str]:
    g.opset = 24
    shape, mode = g.shape(g.between(3, 4), empty=0), g.pick("linear", "circular")
    axis, dtype = g.between(1, len(shape) - 2), g.pick(np.float32, np.float16, np.int8)
    count = g.between(1, shape[axis])
    update = g.values([*shape[:axis], count, *shape[axis + 1 :]], dtype)
    starts = g.integers(shape[:1], np.int64, 0, shape[axis] - count if mode == "linear" else 50)
    inputs = [g.operand(g.values(shape, dtype)), g.operand(update), g.operand(starts)]
    return g.node("TensorScatter", *inputs[: g.between(2, 3)], axis=axis, mode=mode)


@case
def group_query(g: Draft) -> list[str]:
    groups, group, depth = g.between(1, 3), g.between(1, 4), g.pick(16, 32, 64)
    count, past = lengths(g)
    batch = g.between(1, 2) if count == 1 or past == 0 else 1
    total, heads = past + count, groups * group
    last = np.full([batch], total - 1, np.int32)
    last[1:] -= min(past, 3)

    def projection(width: int) -> str:
        return g.operand(g.floats([batch, count, width * depth], np.float32, -1, 1))

    packed = [projection(heads + 2 * groups), "", ""] if g.chance() else None
    rotates = g.between(0, 1)
    pairs = g.pick(depth // 2, 8)
    scores = g.pick(None, None, 2)
    return g.node(
        "com.microsoft.GroupQueryAttention",
        *trimmed(
            *(packed or [projection(heads), projection(groups), projection(groups)]),
            *(g.operand(g.floats([batch, groups, past, depth], np.float32, -1, 1)) for _ in "kv"),
            g.input(last),
            g.setting(total, np.int32),
            *(
                g.constant(g.floats([total, pairs], np.float32, -1, 1)) if rotates else ""
                for _ in "cs"
            ),
            g.input(g.integers([batch, count], np.int64, 0, past))
            if rotates and g.chance(0.3)
            else "",
            g.operand(g.floats([1, g.pick(1, heads), count, total])) if g.chance(0.3) else "",
            g.constant(g.floats([heads])) if g.chance(0.2) else "",
            *[""] * 4,
            # No query is padding, for which ONNX Runtime leaves its output unwritten.
            g.input(np.full([batch], count, np.int32)) if g.chance(0.3) else "",
        ),
        outputs=4 if scores else 3,
        qk_output=scores,
        num_heads=heads,
        kv_num_heads=groups,
        do_rotary=rotates,
        rotary_interleaved=g.between(0, 1),
        local_window_size=g.pick(None, None, -1, 1, 16),
        scale=g.pick(None, 0.2),
        softcap=g.pick(None, 0.0, 3.0),
        smooth_softmax=g.pick(None, None, 1),
    )


@case
def multi_head(g: Draft) -> list[str]:
    batch, heads, depth = g.between(1, 2), g.between(1, 3), g.pick(5, 16, 64)
    queries, past = lengths(g)
    is_split = not past and g.chance(0.4)
    keys = queries if past else g.pick(queries, 50)

    def floats(*shape: int) -> str:
        return g.operand(g.floats(shape, np.float32, -1, 1))

    shape = (batch, heads, keys, depth) if is_split else (batch, keys, heads * depth)
    total = past + keys
    mask = g.pick(
        None,
        None,
        g.integers([batch], np.int32, 1, total),
        np.maximum(g.integers([batch, total], np.int32, 0, 1), np.arange(total) == 0),
    )
    return g.node(
        "com.microsoft.MultiHeadAttention",
        *trimmed(
            floats(batch, queries, heads * depth),
            floats(*shape),
            floats(*shape),
            floats(3 * heads * depth) if g.chance(0.4) else "",
            "" if mask is None else g.input(mask.astype(np.int32)),
            floats(1, heads, queries, total) if g.chance(0.3) else "",
            *(floats(batch, heads, past, depth) if past else "" for _ in "kv"),
        ),
        outputs=3 if past else 1,
        num_heads=heads,
        scale=g.pick(None, 0.3),
        unidirectional=g.between(0, 1) if keys == queries else 0,
    )

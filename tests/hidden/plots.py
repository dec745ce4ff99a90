"""A student's fit beside the expected one, as SVG."""

import numpy as np

WIDTH, HEIGHT, MARGIN = 320, 230, 36
YOURS, NEEDED, INK = "#c2410c", "#15803d", "#6b7280"


def draw_fit(got, needed, X, y):
    """Lines through the data for one feature; otherwise the predictions, or else the weights."""
    got = np.real(np.ravel(got)).astype(float)
    if not np.isfinite(got).all():
        return None
    if X.shape[1] == 1:
        x = X[:, 0]
        ends = np.array([min(0, 1.3 * x.min()), max(0, 1.3 * x.max())])
        return _chart(ends, got * ends, needed * ends, (x, y), "feature x", "prediction")
    if len(X) > 1 and np.abs(X @ (got - needed)).max() > 0.02 * np.abs(y).max():
        examples = np.arange(1, len(X) + 1)
        return _chart(examples, X @ got, X @ needed, (examples, y), "example", "prediction")
    return _chart(np.arange(1, len(got) + 1), got, needed, None, "feature", "weight")


def _chart(x, yours, needed, data, x_title, y_title):
    heights = np.concatenate([yours, needed, [0]])
    if data and np.abs(data[1]).max() < 3 * np.ptp(heights):
        heights = np.append(heights, data[1])
    else:
        data = None  # so far off that it would flatten the two curves into one
    if not np.ptp(x) or not np.ptp(heights):
        return None

    def across(value):
        return MARGIN + 22 + (value - x.min()) / np.ptp(x) * (WIDTH - 2 * MARGIN - 10)

    def down(value):
        return HEIGHT - MARGIN - 8 - (value - heights.min()) / np.ptp(heights) * (HEIGHT - 88)

    def text(left, top, words, anchor="middle", colour=INK):
        place = f'x="{left:.1f}" y="{top:.1f}" text-anchor="{anchor}"'
        return f'<text {place} fill="{colour}">{words}</text>'

    def line(xs, ys, style):
        points = " ".join(f"{across(a):.1f},{down(b):.1f}" for a, b in zip(xs, ys, strict=True))
        return f'<polyline points="{points}" fill="none" {style}/>'

    parts = [line([x.min(), x.max()], [0, 0], f'stroke="{INK}" stroke-opacity=".4"')]
    parts += [
        text(MARGIN + 14, down(v) + 4, f"{v:.2g}", "end") for v in (heights.min(), heights.max())
    ]
    parts += [text(across(v), HEIGHT - MARGIN + 10, f"{v:.2g}") for v in (x.min(), x.max())]
    parts += [text(WIDTH / 2 + 14, HEIGHT - 8, f"{y_title} against {x_title}")]
    parts += [line(x, needed, f'stroke="{NEEDED}" stroke-width="2.5"')]
    parts += [line(x, yours, f'stroke="{YOURS}" stroke-width="2.5" stroke-dasharray="6 4"')]
    parts += [text(60, 16, "╍ yours", "start", YOURS), text(135, 16, "━ needed", "start", NEEDED)]
    if data:
        parts.append(text(220, 16, "● data", "start"))
        for a, b in zip(*data, strict=True):
            parts.append(f'<circle cx="{across(a):.1f}" cy="{down(b):.1f}" r="4" fill="{INK}"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" '
        'role="img" font-size="12"><title>Your fit beside the one needed</title>'
        f"{''.join(parts)}</svg>"
    )

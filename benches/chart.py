"""Draws the headline ratios of a run as an SVG bar chart."""

import math
from collections.abc import Mapping

HEADLINES = {
    f"{title}, {count:,} contexts": (work, interface, f"{count} embedded", peer)
    for title, work, interface, peer, counts in [
        ("resolve / kubectl", "resolve", "CLI", "kubectl", (3, 150, 3000)),
        ("edit / kubectl", "edit", "CLI", "kubectl", (3, 150, 3000)),
        ("Python / kubernetes", "resolve", "Python", "kubernetes", (3, 150, 3000)),
        ("Rust / kube-client", "resolve", "Rust", "kube-client", (3, 150, 3000)),
    ]
    for count in counts
} | {
    "first apply / script": ("apply", "CLI", "816 kubeconfigs", "script"),
    "idle apply / script": ("idle apply", "CLI", "816 kubeconfigs", "script"),
    "generate / kubeadm": ("generate", "CLI", "RSA CA", "kubeadm"),
}
LEFT, DECADE, ROW = 270, 140, 22


def draw(ratios: Mapping[tuple[str, ...], float]) -> str:
    """`ratios` go by work, interface, input and peer."""
    bars = {title: ratios[key] for title, key in HEADLINES.items() if key in ratios}
    bottom = ROW * (len(bars) + 2)
    parts = [f'<text x="{LEFT}" y="{ROW}">Times faster than the peer (logarithmic)</text>']
    for decade in range(4):
        x = LEFT + decade * DECADE
        parts.append(f'<path d="M{x} {ROW * 1.5}V{bottom}" stroke="#ccc"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{10**decade}</text>')
    for row, (title, ratio) in enumerate(bars.items(), start=2):
        y, width = ROW * row, max(0, round(math.log10(ratio) * DECADE))
        parts.append(f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{title}</text>')
        parts.append(f'<rect x="{LEFT}" y="{y}" width="{width}" height="15" fill="#326ce5"/>')
    size = f'width="{LEFT + 3 * DECADE + 30}" height="{bottom + ROW + 6}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])

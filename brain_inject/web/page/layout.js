// Place a small graph's nodes so that distance on the page follows distance in the graph.

const ROUNDS = 200, MARGIN_X = 90, MARGIN_Y = 40, LONGEST_EDGE = 220;
const GOLDEN_ANGLE = 2.4;

function distances(names, pairs) {
  const apart = names.map((_, i) => names.map((_, j) => (i === j ? 0 : Infinity)));
  for (const [i, j] of pairs.map((pair) => pair.map((name) => names.indexOf(name)))) {
    if (i !== j) apart[i][j] = apart[j][i] = 1;
  }
  for (const via of names.keys()) {
    for (const from of apart) for (const to of names.keys()) from[to] = Math.min(from[to], from[via] + apart[via][to]);
  }
  const unconnected = Math.max(...apart.flat().filter(Number.isFinite), 2) / 2 + 1;
  return apart.map((from) => from.map((steps) => (Number.isFinite(steps) ? steps : unconnected)));
}

/** Nothing in it is random, so the same graph is always drawn the same way. */
export function layout(names, pairs, width, height) {
  const apart = distances(names, pairs);
  const points = names.map((_, at) => ({
    x: Math.sqrt(at) * Math.cos(at * GOLDEN_ANGLE),
    y: Math.sqrt(at) * Math.sin(at * GOLDEN_ANGLE),
  }));
  for (let round = 0; round < ROUNDS; round++) {
    const heat = 30 * 0.002 ** (round / ROUNDS);
    points.forEach((a, i) => points.slice(0, i).forEach((b, j) => {
      const [dx, dy] = [a.x - b.x, a.y - b.y];
      const length = Math.hypot(dx, dy) || 1e-6;
      const pull = (Math.min(heat / apart[i][j] ** 2, 1) * (length - apart[i][j])) / (2 * length);
      [a.x, a.y, b.x, b.y] = [a.x - pull * dx, a.y - pull * dy, b.x + pull * dx, b.y + pull * dy];
    }));
  }
  const fitted = (axis, size, margin) => {
    const values = points.map((point) => point[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const scale = Math.min((size - 2 * margin) / (most - least), LONGEST_EDGE);
    return values.map((value) => size / 2 + (value - (least + most) / 2) * scale);
  };
  const [xs, ys] = [fitted("x", width, MARGIN_X), fitted("y", height, MARGIN_Y)];
  return new Map(names.map((name, at) => [name, { x: xs[at], y: ys[at] }]));
}

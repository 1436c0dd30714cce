
// The three plots.

const PLOT = { width: 440, height: 190, left: 100, right: 400, top: 8, bottom: 168 };

function plot(label, ...children) {
  return svg("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": label }, children);
}

function label(x, y, anchor, text, style) {
  return svg("text", { x, y, "text-anchor": anchor, "dominant-baseline": "middle", class: style }, text);
}

/** Round values that span `values`, and a function that maps them from `from` to `to`. */
function axis(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const step = [0.01, 0.02, 0.05, 0.1].find((step) => most - least <= 5 * step) ?? 0.2;
  const last = Math.max(1, Math.ceil(most / step - 1e-9));
  const first = Math.min(last - 1, Math.floor(least / step + 1e-9));
  const ticks = Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
  return [ticks, (value) => from + ((value / step - first) / (last - first)) * (to - from)];
}

/** One row for each of `rows`: its name, then what `draw` makes at its height. */
function variantRows(rows, draw) {
  const height = (PLOT.bottom - PLOT.top) / rows.length;
  return rows.map((variant, at) => {
    const y = PLOT.top + (at + 0.5) * height;
    return [label(PLOT.left - 10, y, "end", variant.name.slice(-14)), draw(variant, y)];
  });
}

function intervalPlot() {
  const [ticks, x] = axis(variants.flatMap((variant) => variant.interval), PLOT.left, PLOT.right - 10);
  const grid = ticks.map((tick) => [
    svg("line", { x1: x(tick), x2: x(tick), y1: PLOT.top, y2: PLOT.bottom, class: "grid" }),
    label(x(tick), PLOT.bottom + 12, "middle", tick.toFixed(2), "tick"),
  ]);
  const rows = variantRows(variants, ({ name, interval: [low, high], overall }, y) => {
    const colour = name === report.recommendation.variant ? "var(--good)" : "var(--accent)";
    return [
      svg("line", { x1: x(low), x2: x(high), y1: y, y2: y, stroke: colour, "stroke-width": 2 }),
      svg("circle", { cx: x(overall.metrics[metric]), cy: y, r: 5, fill: colour }),
      label(PLOT.width, y, "end", fixed(overall.metrics[metric])),
    ];
  });
  return plot(`${metric} of each variant, with its confidence interval`, grid, rows);
}

function funnelPlot(searched) {
  const losses = fates.filter(([fate]) => fate !== "delivered" && searched.some((v) => v.funnel[fate]));
  const lost = ({ funnel }) => sum(losses.map(([fate]) => funnel[fate] ?? 0));
  const unit = (PLOT.right - PLOT.left) / Math.max(1, ...searched.map(lost));
  const rows = variantRows(searched, (variant, y) => {
    let x = PLOT.left;
    const bars = losses.map(([fate, text]) => {
      const count = variant.funnel[fate] ?? 0;
      const bar = { x, y: y - 9, width: count * unit, height: 18, fill: `var(--${fate})` };
      x += bar.width;
      return svg("rect", bar, svg("title", {}, `${text}: ${count}`));
    });
    return [bars, label(x + 6, y, "start", lost(variant))];
  });
  return [
    plot("Evidence that each variant lost, by stage", rows),
    html("div", { class: "legend" }, losses.map(([fate, text]) => key(fate, text))),
  ];
}

function sweepPlot() {
  const series = [
    ["lexical", "lexical", "lexical recall"],
    ["dense", "dense", "dense recall"],
    ["either", "ink", "recall of both"],
    ["fused", "accent", `fused ${metric}`],
  ].slice(0, Object.keys(report.found_by).length ? undefined : 1);
  const points = report.sweep;
  const [ticks, y] = axis(points.flatMap((p) => series.map(([field]) => p[field])), PLOT.bottom, PLOT.top);
  const [left, right] = [40, PLOT.width - 14];
  const x = (at) => left + (at / (points.length - 1)) * (right - left);
  const grid = ticks.map((tick) => [
    svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick), class: "grid" }),
    label(left - 8, y(tick), "end", tick.toFixed(2), "tick"),
  ]);
  const depths = points.map(({ depth }, at) => label(x(at), PLOT.bottom + 12, "middle", depth, "tick"));
  const lines = series.map(([field, colour, text]) => {
    const path = points.map((point, at) => `${x(at)},${y(point[field])}`).join(" ");
    const marks = points.map((point, at) =>
      svg("circle", { cx: x(at), cy: y(point[field]), r: 3, fill: `var(--${colour})` },
        svg("title", {}, `${text} at depth ${point.depth}: ${fixed(point[field])}`)));
    return [svg("polyline", { points: path, fill: "none", stroke: `var(--${colour})`, "stroke-width": 2 }), marks];
  });
  return [
    plot("Recall of the candidates at each depth", grid, depths, lines),
    html("div", { class: "legend" }, series.map(([, colour, text]) => key(colour, text))),
  ];
}

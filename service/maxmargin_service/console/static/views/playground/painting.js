// Paints a fitted model onto a chart: regions or a curve below the points, and marks above them.
import { colour } from "../../lib/theme.js";

const { d3 } = globalThis;
const MARK_RADIUS = 9.5;

/** The outline of where the grid's values reach `level`. */
function outline({ scales }, axis, values, level) {
  const [size, step] = [axis.length, axis[1] - axis[0]];
  const along = (place) => axis[0] + (place - 0.5) * step; // d3 puts a value at its cell's centre
  const path = new Path2D();
  for (const ring of d3.contours().size([size, size]).contour(values, level).coordinates.flat()) {
    ring.forEach(([x, y], at) => {
      const pixel = [scales.x.getPixelForValue(along(x)), scales.y.getPixelForValue(along(y))];
      path[at ? "lineTo" : "moveTo"](...pixel);
    });
  }
  return path;
}

function stroke(ctx, path, style, width, dashes = []) {
  Object.assign(ctx, { strokeStyle: style, lineWidth: width, lineJoin: "round" });
  ctx.setLineDash(dashes);
  ctx.stroke(path);
}

function wash(ctx, path, style) {
  ctx.fillStyle = style;
  ctx.fill(path, "evenodd");
}

function paintRegions(chart, { axis, regions }) {
  const { ctx } = chart;
  const borders = regions.map(({ label, lead, margin }) => {
    const tint = `series-${regions.length > 1 ? label : 0}`;
    const border = outline(chart, axis, lead, 0);
    wash(ctx, border, colour(tint, margin ? 0.08 : 0.16));
    if (margin) {
      const beyond = outline(chart, axis, margin, 1);
      wash(ctx, beyond, colour(tint, 0.13));
      stroke(ctx, beyond, colour(tint), 1.5, [6, 4]);
    }
    return border;
  });
  for (const border of borders) stroke(ctx, border, colour("text"), 1.75);
}

function paintCurve({ ctx, scales }, { axis, curve }) {
  const shifted = (side) =>
    axis.map((x, at) => {
      const y = curve.values[at] + side * (curve.spread?.[at] ?? 0);
      return [scales.x.getPixelForValue(x), scales.y.getPixelForValue(y)];
    });
  const through = (pixels) => new Path2D(`M${pixels.join("L")}`);
  if (curve.spread) {
    wash(ctx, through([...shifted(1), ...shifted(-1).reverse()]), colour("series-0", 0.16));
    for (const side of [-1, 1])
      stroke(ctx, through(shifted(side)), colour("series-0"), 1.5, [6, 4]);
  }
  stroke(ctx, through(shifted(0)), colour("text"), 1.75);
}

/** Lists the points to mark: every wrong one, and the other support vectors. */
export function marksOf({ support_vectors: vectors, misclassified: wrong }) {
  const others = vectors.filter(({ row }) => !wrong.includes(row));
  return [...others, ...wrong.map((row) => ({ row, kind: "misclassified" }))];
}

/** A ring on the margin, a dotted ring past it, and a box on the wrong side. */
function paintMark({ ctx, scales }, point, kind) {
  const [x, y] = [scales.x.getPixelForValue(point.x), scales.y.getPixelForValue(point.y)];
  const path = new Path2D();
  const isWrong = kind === "misclassified";
  if (isWrong) path.rect(x - MARK_RADIUS, y - MARK_RADIUS, 2 * MARK_RADIUS, 2 * MARK_RADIUS);
  else path.arc(x, y, MARK_RADIUS, 0, 2 * Math.PI);
  const dashes = kind === "inside_margin" || kind === "outside_tube" ? [2, 3] : [];
  stroke(ctx, path, colour(isWrong ? "bad" : "text"), 1.5, dashes);
}

function paintCursor({ ctx, scales }, cursor) {
  const [x, y] = [scales.x.getPixelForValue(cursor.x), scales.y.getPixelForValue(cursor.y)];
  const cross = new Path2D(`M${x - 16},${y}h11m10,0h11M${x},${y - 16}v11m0,10v11`);
  stroke(ctx, cross, colour("surface"), 5);
  stroke(ctx, cross, colour("text"), 2);
}

/** A Chart.js plugin. `scene()` gives { drawing, fitted points, cursor }. */
export function painter(scene) {
  return {
    id: "painter",
    beforeDatasetsDraw(chart) {
      const { drawing } = scene();
      if (!drawing) return;
      const { ctx, chartArea: area } = chart;
      ctx.save();
      ctx.beginPath();
      ctx.rect(area.left, area.top, area.width, area.height);
      ctx.clip();
      (drawing.curve ? paintCurve : paintRegions)(chart, drawing);
      ctx.restore();
    },
    afterDatasetsDraw(chart) {
      const { drawing, fitted, cursor } = scene();
      chart.ctx.save();
      for (const { row, kind } of drawing ? marksOf(drawing) : [])
        paintMark(chart, fitted[row], kind);
      if (cursor) paintCursor(chart, cursor);
      chart.ctx.restore();
    },
  };
}

import { PRESETS } from "./presets.js";

const MAX_POINTS = 300; // as the route allows

export const CLASS_NAMES = ["A", "B", "C", "D"];
export const ERASER = -1;

/** The points that every board shows, and the tool in hand. It sends "change" for the points. */
export class Sketch extends EventTarget {
  points = [];
  preset = ""; // the one that the points still are
  tool = 0;
  isRegression = false;

  get nClasses() {
    return new Set(this.points.map((point) => point.label)).size;
  }

  get isFull() {
    return this.points.length >= MAX_POINTS;
  }

  load(preset) {
    this.isRegression = Boolean(PRESETS[preset].isRegression);
    this.tool = 0;
    this.replace(PRESETS[preset].points(), preset);
  }

  replace(points, preset = "") {
    Object.assign(this, { points, preset });
    this.dispatchEvent(new Event("change"));
  }

  nearest(place, reach) {
    const distance = (point) => Math.hypot(point.x - place.x, point.y - place.y);
    return this.points
      .filter((other) => distance(other) <= reach)
      .sort((a, b) => distance(a) - distance(b))[0];
  }

  add(place) {
    if (!this.isFull) this.replace([...this.points, { ...place, label: this.tool }]);
  }

  move(point, place) {
    Object.assign(point, place);
    this.replace(this.points);
  }

  remove(point) {
    if (point) this.replace(this.points.filter((other) => other !== point));
  }
}

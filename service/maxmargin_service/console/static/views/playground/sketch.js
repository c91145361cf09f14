import { recall, remember } from "../../lib/memory.js";
import { PRESETS } from "./presets.js";

const MAX_POINTS = 300; // as the route allows
const MAX_UNDONE = 100;

export const CLASS_NAMES = ["A", "B", "C", "D"];
export const ERASER = -1;

/** The points that every board shows, and the tool in hand. It sends "change" for the points. */
export class Sketch extends EventTarget {
  points = [];
  preset = ""; // the one that the points still are
  tool = 0;
  isRegression = false;
  #earlier = [];

  /** It starts as the tab last had it, or else with this preset. */
  constructor(preset) {
    super();
    Object.assign(this, recall("sketch") ?? { preset, points: PRESETS[preset].points() });
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  get nClasses() {
    return new Set(this.points.map((point) => point.label)).size;
  }

  get isFull() {
    return this.points.length >= MAX_POINTS;
  }

  #state() {
    const { points, preset, isRegression } = this;
    return { points: structuredClone(points), preset, isRegression };
  }

  #show(state) {
    if (state.isRegression === !this.isRegression) this.tool = 0;
    Object.assign(this, state);
    remember("sketch", this.#state());
    this.dispatchEvent(new Event("change"));
  }

  /** The next `undo` comes back to the points as they are now. */
  mark() {
    this.#earlier = [...this.#earlier.slice(1 - MAX_UNDONE), this.#state()];
  }

  undo() {
    if (this.canUndo) this.#show(this.#earlier.pop());
  }

  load(preset) {
    const { points, isRegression = false } = PRESETS[preset];
    this.mark();
    this.#show({ points: points(), preset, isRegression });
  }

  replace(points) {
    this.mark();
    this.#show({ points, preset: "" });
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

  /** A drag is many moves, so it calls `mark` itself. */
  move(point, place) {
    Object.assign(point, place);
    this.#show({ preset: "" });
  }

  remove(point) {
    if (point) this.replace(this.points.filter((other) => other !== point));
  }
}

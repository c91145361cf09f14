// Rows that are square images, as pictures.
import { h } from "../../lib/dom.js";

const SIDES = { least: 8, most: 256 };
const PLAUSIBLE_SIDE = 16; // a smaller square is as likely to be chance

/** Gives { side, channels } if that many features can be a square image, grey or in colour. */
export function imageShape(nFeatures) {
  return [1, 3]
    .map((channels) => ({ channels, side: Math.sqrt(nFeatures / channels) }))
    .find(({ side }) => Number.isInteger(side) && side >= SIDES.least && side <= SIDES.most);
}

export const isLikelyImage = (nFeatures) => imageShape(nFeatures)?.side >= PLAUSIBLE_SIDE;

/** Turns a row in any of the API's forms into numbers in the order of the model's features. */
function pixelsOf(row, features) {
  if (Array.isArray(row)) return row;
  if (!Array.isArray(row.indices)) return features.map((name) => row[name]);
  const dense = new Array(features.length).fill(0);
  row.indices.forEach((index, at) => {
    dense[index] = row.values[at];
  });
  return dense;
}

/** Colours come pixel by pixel or plane by plane. In the right reading, neighbours are alike. */
function channelReader(values, { side, channels }) {
  if (channels === 1) return (pixel) => values[pixel];
  const roughness = (gap) =>
    values.slice(gap).reduce((sum, value, at) => sum + Math.abs(value - values[at]), 0);
  if (roughness(3 * side) < roughness(side)) return (pixel, channel) => values[3 * pixel + channel];
  return (pixel, channel) => values[channel * side * side + pixel];
}

/** The values for black and white. Colours keep their usual scale, as stretching changes them. */
function rangeOf(values, { channels }) {
  const [low, high] = globalThis.d3.extent(values);
  if (channels === 1 || low < 0 || high > 255) return [low, high];
  return [0, high > 1 ? 255 : 1];
}

/** `features` are the model's, whose number must have an `imageShape`. */
export function thumbnail(row, features, label) {
  const [values, shape] = [pixelsOf(row, features), imageShape(features.length)];
  const { side } = shape;
  const [low, high] = rangeOf(values, shape);
  const valueAt = channelReader(values, shape);
  const image = new ImageData(side, side);
  for (let pixel = 0; pixel < side * side; pixel += 1) {
    const level = (channel) => (255 * (valueAt(pixel, channel) - low)) / (high - low);
    image.data.set([level(0), level(1), level(2), 255], 4 * pixel);
  }
  const canvas = h("canvas.thumbnail", {
    width: side,
    height: side,
    role: "img",
    "aria-label": label,
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

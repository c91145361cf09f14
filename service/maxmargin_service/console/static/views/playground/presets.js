// Points to start from. Each is seeded, so it looks the same every time.
export const EXTENT = 3;

export const clamp = (value) => Math.max(-EXTENT, Math.min(EXTENT, Math.round(value * 100) / 100));

/** Normal deviates, by Box-Muller over Lehmer's generator. */
function noise(seed) {
  let state = seed * 7919;
  const uniform = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

/** `place(at, normal)` gives [x, y, label]. */
function scatter(count, seed, place) {
  const normal = noise(seed);
  return Array.from({ length: count }, (_, at) => {
    const [x, y, label = 0] = place(at, normal);
    return { x: clamp(0.95 * clamp(x)), y: clamp(0.95 * clamp(y)), label };
  });
}

function blobs(count, seed, spread, centres) {
  return scatter(count, seed, (at, normal) => {
    const [x, y, label] = centres[at % centres.length];
    return [x + spread * normal(), y + spread * normal(), label];
  });
}

function ring(at, normal) {
  const label = at % 2;
  const radius = (label ? 2.3 : 0.9) + 0.2 * normal();
  return [radius * Math.cos(at * 1.2), radius * Math.sin(at * 1.2), label];
}

function moon(at, normal) {
  const [label, angle] = [at % 2, (Math.PI * at) / 80];
  const side = label ? -1 : 1;
  const [x, y] = [1.7 * Math.cos(angle) - 0.85, 2 * Math.sin(angle) - 0.5];
  return [side * x + 0.33 * normal(), side * y + 0.33 * normal(), label];
}

function wave(at, normal) {
  const x = -2.9 + (5.8 * at) / 49;
  return [x, 1.4 * Math.sin(1.7 * x) + 0.25 * x + 0.3 * normal()];
}

const CORNERS = [-1, 1].flatMap((x) => [-1, 1].map((y) => [1.4 * x, 1.4 * y, Number(x !== y)]));
const opposite = (x, y) => [-1, 1].map((side, label) => [side * x, -side * y, label]);
const TRIANGLE = [0, 1, 2].map((at) => [
  1.6 * Math.sin(2.1 * at),
  1.6 * Math.cos(2.1 * at) - 0.3,
  at,
]);

export const PRESETS = {
  moons: { name: "Moons", points: () => scatter(80, 3, moon) },
  separable: { name: "Separable", points: () => blobs(40, 1, 0.55, opposite(1.4, 1.1)) },
  overlapping: { name: "Overlapping", points: () => blobs(70, 2, 0.9, opposite(0.85, 0.6)) },
  xor: { name: "XOR", points: () => blobs(60, 4, 0.45, CORNERS) },
  rings: { name: "Rings", points: () => scatter(80, 5, ring) },
  three: { name: "Three classes", points: () => blobs(66, 6, 0.6, TRIANGLE) },
  curve: { name: "Regression curve", isRegression: true, points: () => scatter(50, 7, wave) },
};

// Contours are lists of [x, y] from hinge to hinge, in the image's pixels.

const HANDLES = 13;

/** The points that get a handle: both hinges, the apex, and evenly between. */
export function handleIndices(contour) {
  const count = Math.min(HANDLES, contour.length);
  return Array.from({ length: count }, (_, k) => Math.round((k * (contour.length - 1)) / (count - 1)));
}

/** Move one point, and its neighbours with it by a raised cosine, so that the wall stays smooth. */
export function pulled(contour, index, [dx, dy]) {
  const reach = (2 * (contour.length - 1)) / (HANDLES - 1);
  return contour.map(([x, y], i) => {
    const away = Math.min(1, Math.abs(i - index) / reach);
    const weight = (1 + Math.cos(Math.PI * away)) / 2;
    return [x + weight * dx, y + weight * dy];
  });
}

/** The point at a position along the contour, counted in points and possibly between two. */
function pointAt(contour, position) {
  const low = Math.min(Math.floor(position), contour.length - 2);
  const share = position - low;
  return contour[low].map((value, axis) => value + share * (contour[low + 1][axis] - value));
}

export function stretch(contour, start, end) {
  const between = contour.slice(Math.floor(start) + 1, Math.ceil(end));
  return [pointAt(contour, start), ...between, pointAt(contour, end)];
}

/** A point `distance` outside the wall, away from the cavity's middle. */
export function outside(contour, position, distance) {
  const [x, y] = pointAt(contour, position);
  const [ax, ay] = pointAt(contour, Math.max(0, position - 1));
  const [bx, by] = pointAt(contour, Math.min(contour.length - 1, position + 1));
  const length = Math.hypot(bx - ax, by - ay) || 1;
  const [nx, ny] = [(by - ay) / length, (ax - bx) / length];
  const [cx, cy] = [0, 1].map((axis) => contour.reduce((sum, p) => sum + p[axis], 0) / contour.length);
  const side = Math.sign(nx * (x - cx) + ny * (y - cy)) || 1;
  return [x + side * distance * nx, y + side * distance * ny];
}

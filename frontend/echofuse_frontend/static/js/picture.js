// Saves a drawing on the page as a PNG file.

import { element, place } from "./dom.js";

const SCALE = 3;
const LOOKS = [
  "dominant-baseline",
  "fill",
  "font",
  "opacity",
  "stroke",
  "stroke-dasharray",
  "stroke-linejoin",
  "stroke-width",
  "text-anchor",
];

/** The picture is drawn away from the page's stylesheets, so each part takes its look along. */
function standalone(svg, size) {
  const copy = place(svg.cloneNode(true), size);
  const originals = svg.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((part, index) => {
    const look = getComputedStyle(originals[index]);
    for (const name of LOOKS) part.style.setProperty(name, look.getPropertyValue(name));
  });
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
}

/** `ground` is the element whose colour lies behind the drawing. */
export async function savePicture(svg, ground, name) {
  const { width, height } = svg.getBoundingClientRect();
  const image = element("img", { src: standalone(svg, { width, height }) });
  await image.decode();
  const canvas = element("canvas", { width: SCALE * width, height: SCALE * height });
  const pen = canvas.getContext("2d");
  pen.fillStyle = getComputedStyle(ground).backgroundColor;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  element("a", { href: canvas.toDataURL(), download: `${name}.png` }).click();
}

// Turns a chart, as the page has laid it out, into a standalone SVG or PNG.

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 16;
const PNG_SCALE = 2;
/** plotters writes text this much smaller to SVG than to a canvas. */
const PLOTTERS_TEXT_SCALE = 1.24;
const PAINTED = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "opacity", "vector-effect"];
const NOT_DRAWN = ".toolbar, .disclosure, .remark, button.more, input, select, .unseen, [aria-live]";

/**
 * @param {Element} parent
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 */
function add(parent, name, attributes) {
  const element = parent.appendChild(document.createElementNS(SVG, name));
  for (const [key, value] of Object.entries(attributes)) {
    element.setAttribute(key, typeof value === "number" ? String(Number(value.toFixed(2))) : value);
  }
  return element;
}

/** @param {string} svg */
function svgUrl(svg) {
  return `data:image/svg+xml,${encodeURIComponent(svg.toWellFormed())}`;
}

/**
 * A canvas that can draw itself as SVG answers this event; any other gives its pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {boolean} dark
 * @returns {string | undefined}
 */
function vector(canvas, dark) {
  /** @type {{ dark: boolean, svg?: string }} */
  const detail = { dark };
  canvas.dispatchEvent(new CustomEvent("drawvector", { detail }));
  return detail.svg?.replaceAll(/(?<= font-size=")[\d.]+/g, (size) => (Number(size) * PLOTTERS_TEXT_SCALE).toFixed(1));
}

/**
 * @param {Element} sheet
 * @param {CSSStyleDeclaration} style
 * @param {{ x: number, y: number, width: number, height: number }} box
 */
function drawBox(sheet, style, { x, y, width, height }) {
  if (!(width > 0 && height > 0)) return;
  const rx = style.borderTopLeftRadius.endsWith("%") ? width / 2 : parseFloat(style.borderTopLeftRadius);
  const shape = { x, y, width, height, rx: Math.min(rx, height / 2) };
  // A meter paints its share with a gradient.
  const share = parseFloat(style.getPropertyValue("--fill")) / 100;
  if (style.backgroundImage !== "none" && share >= 0) {
    add(sheet, "rect", { ...shape, fill: style.getPropertyValue("--sunken") });
    add(sheet, "rect", { ...shape, width: width * share, fill: style.getPropertyValue("--tint") });
  } else if (style.backgroundColor !== "rgba(0, 0, 0, 0)") {
    add(sheet, "rect", { ...shape, fill: style.backgroundColor });
  }
  if (parseFloat(style.borderTopWidth) > 0 && parseFloat(style.borderLeftWidth) > 0) {
    add(sheet, "rect", { ...shape, fill: "none", stroke: style.borderTopColor, "stroke-width": style.borderTopWidth });
  }
}

/**
 * Draws each line where the browser broke it, and only the characters inside `bounds`.
 * @param {Element} sheet
 * @param {Text} text
 * @param {CSSStyleDeclaration} style
 * @param {DOMRect} bounds
 */
function drawText(sheet, text, style, bounds) {
  const range = new Range();
  /** @type {{ box: DOMRect, words: string }[]} */
  const lines = [];
  for (const { 0: character, index } of text.data.matchAll(/./gsu)) {
    range.setStart(text, index);
    range.setEnd(text, index + character.length);
    const [box, line] = [range.getBoundingClientRect(), lines.at(-1)];
    if (box.width === 0 || box.right > bounds.right + 1) continue;
    // XML cannot hold control characters.
    const shown = character.replace(/\p{Cc}/u, " ");
    if (line && Math.abs(line.box.y - box.y) < box.height / 2) line.words += shown;
    else if (shown !== " ") lines.push({ box, words: shown });
  }
  const font = { "font-family": style.fontFamily, "font-size": style.fontSize, "font-weight": style.fontWeight };
  for (const { box, words } of lines) {
    const place = { x: box.x, y: box.y + box.height / 2, "dominant-baseline": "central" };
    add(sheet, "text", { ...place, ...font, fill: style.color }).textContent = words;
  }
}

/**
 * A copy that no longer needs the page's style sheets.
 * @param {SVGSVGElement} svg
 */
function painted(svg) {
  const copy = /** @type {Element} */ (svg.cloneNode(true));
  const copies = [copy, ...copy.querySelectorAll("*")];
  [svg, ...svg.querySelectorAll("*")].forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const name of [...PAINTED, "font-family", "font-size", "overflow"]) {
      copies[index].setAttribute(name, style.getPropertyValue(name));
    }
  });
  return copy;
}

/**
 * @param {Element} sheet
 * @param {Element} element
 * @param {DOMRect} bounds
 */
function draw(sheet, element, bounds) {
  if (element.matches(NOT_DRAWN) || element.getClientRects().length === 0) {
    if (getComputedStyle(element).display !== "contents") return;
  }
  const [style, box] = [getComputedStyle(element), element.getBoundingClientRect()];
  const place = { x: box.x, y: box.y, width: box.width, height: box.height };
  if (element instanceof SVGSVGElement) return void add(sheet, "svg", place).append(painted(element));
  if (element instanceof HTMLCanvasElement) {
    const svg = vector(element, document.documentElement.dataset.theme === "dark");
    if (!svg) return void add(sheet, "image", { ...place, href: element.toDataURL() });
    return void add(sheet, "svg", place).append(new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
  }
  drawBox(sheet, style, place);
  // The swatch of a legend, or the fill of a meter.
  const mark = getComputedStyle(element, "::before");
  const [width, height] = [parseFloat(mark.width), parseFloat(mark.height)];
  if (mark.content !== "none") drawBox(sheet, mark, { x: box.x, y: box.y + (box.height - height) / 2, width, height });
  const inner = style.overflowX === "visible" ? bounds : box;
  for (const child of element.childNodes) {
    if (child instanceof Element) draw(sheet, child, inner);
    if (child instanceof Text) drawText(sheet, child, style, inner);
  }
}

/** @param {Element} chart */
export function toSvg(chart) {
  const box = chart.getBoundingClientRect();
  const [x, y] = [box.x - MARGIN, box.y - MARGIN];
  const [width, height] = [Math.ceil(box.width + 2 * MARGIN), Math.ceil(box.height + 2 * MARGIN)];
  const sheet = add(document.createElement("div"), "svg", { width, height, viewBox: `${x} ${y} ${width} ${height}` });
  add(sheet, "rect", { x, y, width, height, fill: getComputedStyle(chart).getPropertyValue("--surface") });
  draw(sheet, chart, box);
  return new XMLSerializer().serializeToString(sheet);
}

/**
 * @param {Element} chart
 * @returns {Promise<Blob>}
 */
export async function toPng(chart) {
  const image = Object.assign(new Image(), { src: svgUrl(toSvg(chart)) });
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * PNG_SCALE, image.height * PNG_SCALE);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

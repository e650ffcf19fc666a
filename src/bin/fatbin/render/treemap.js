// @ts-check
"use strict";

/** @typedef {[name: number, size: number, children?: Item[]]} Item */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** @param {string} id @returns {HTMLElement} */
function element(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no ${id}`);
  return found;
}

/** @type {{names: string[], root: Item}} */
const { names, root } = JSON.parse(element("data").textContent ?? "");
const TITLE_HEIGHT = 20;
/** From the root to the item that fills the page. @type {Item[]} */
let trail = [root];

/** @param {number} bytes @returns {string} */
function formatSize(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  const value = bytes / 1000 ** power;
  return `${value.toFixed(power > 0 && value < 100 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/**
 * Lays items out in strips along the shorter side, each as long as its tiles keep getting squarer.
 * @param {Item[]} items @param {Box} box @returns {[Item, Box][]}
 */
function squarify(items, box) {
  /** @type {[Item, Box][]} */
  const tiles = [];
  let { x, y, width, height } = box;
  const scale = (width * height) / items.reduce((sum, item) => sum + item[1], 0);
  for (let start = 0, end = 0; start < items.length; start = end) {
    const side = Math.min(width, height);
    let [area, best] = [0, Infinity];
    for (; end < items.length; end++) {
      const thickness = (area + items[end][1] * scale) / side;
      const worst = Math.max((items[start][1] * scale) / thickness ** 2, thickness ** 2 / (items[end][1] * scale));
      if (worst > best) break;
      [area, best] = [area + items[end][1] * scale, worst];
    }
    const [thickness, isColumn] = [area / side, width >= height];
    let along = 0;
    for (const item of items.slice(start, end)) {
      const length = (item[1] * scale) / thickness;
      tiles.push([
        item,
        isColumn
          ? { x, y: y + along, width: thickness, height: length }
          : { x: x + along, y, width: length, height: thickness },
      ]);
      along += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return tiles;
}

/** @param {Item[]} path @param {Box} box @param {number} hue @returns {HTMLElement} */
function tile(path, box, hue) {
  const item = path[path.length - 1];
  const [name, depth] = [names[item[0]], path.length - trail.length];
  const div = document.createElement("div");
  div.style.cssText = `left:${box.x}px;top:${box.y}px;width:${box.width}px;height:${box.height}px`;
  div.style.background = `hsl(${hue} ${name.startsWith("(") ? 6 : 55}% ${64 + 9 * depth}%)`;
  if (box.width > 36 && box.height > 16) div.textContent = `${name} ${formatSize(item[1])}`;
  div.onmouseenter = div.onfocus = () => {
    const share = ((100 * item[1]) / root[1]).toFixed(2);
    const place = path.slice(1).map((step) => names[step[0]]);
    element("detail").textContent = `${formatSize(item[1])} (${share}%): ${place.join(" › ")}`;
  };
  div.onclick = () => show(item[2] ? path : path.slice(0, -1));
  if (depth === 1) {
    div.tabIndex = 0;
    div.onkeydown = (event) => event.key === "Enter" && div.click();
  }
  return div;
}

/** Draws three levels at most, and nothing too small to see. @param {Item[]} path @param {Box} box @param {HTMLElement[]} tiles */
function draw(path, box, tiles, parentHue = 0) {
  const depth = path.length - trail.length;
  squarify(path[path.length - 1][2] ?? [], box).forEach(([item, inner], index) => {
    if (inner.width < 4 || inner.height < 4) return;
    const hue = depth === 0 ? 210 + index * 47 : parentHue + (depth === 1 ? index * 23 : 0);
    tiles.push(tile([...path, item], inner, hue));
    if (depth < 2 && inner.width > 40 && inner.height > 2 * TITLE_HEIGHT) {
      const { x, y, width, height } = inner;
      const inside = { x: x + 3, y: y + TITLE_HEIGHT, width: width - 6, height: height - TITLE_HEIGHT - 3 };
      draw([...path, item], inside, tiles, hue);
    }
  });
}

/** @param {Item[]} path */
function show(path) {
  trail = path;
  const steps = trail.flatMap((item, index) => {
    const button = document.createElement("button");
    button.textContent = names[item[0]];
    button.onclick = () => show(trail.slice(0, index + 1));
    return [button, index + 1 < trail.length ? " › " : `: ${formatSize(item[1])}`];
  });
  element("trail").replaceChildren(...steps);
  const map = element("map");
  /** @type {HTMLElement[]} */
  const tiles = [];
  draw(trail, { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight }, tiles);
  map.replaceChildren(...tiles);
}

window.onresize = () => show(trail);
window.onkeydown = (event) => {
  if (event.key === "Escape" && trail.length > 1) show(trail.slice(0, -1));
};
document.title = `fatbin size: ${names[root[0]]}`;
show(trail);

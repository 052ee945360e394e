// Line drawings on a grid of 20. They only decorate: whatever holds one has a label of its own.

const PATHS = {
  plus: "M10 4v12M4 10h12",
  close: "M5 5l10 10M15 5L5 15",
  check: "M4.5 10.5l3.5 3.5 7.5-8",
  send: "M10 16V4M5 9l5-5 5 5",
  onward: "M4 10h12M11 5l5 5-5 5",
  up: "M6 12l4-4 4 4",
  down: "M6 8l4 4 4-4",
  stop: "M6 6h8v8H6z",
  play: "M6.5 4.5l9 5.5-9 5.5z",
  pause: "M7.5 5v10M12.5 5v10",
  menu: "M3 5.5h14M3 10h14M3 14.5h14",
  clock: "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15M10 6v4l2.5 2",
  team: "M7.5 4a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4M2.5 16.5a5 4.5 0 0 1 10 0M13 4.2a2.7 2.7 0 0 1 0 5M15 12.5a4.5 4.5 0 0 1 2.5 4",
  file: "M5 2.5h6l4 4v11H5zM11 2.5v4h4",
  folder: "M2.5 4.5h5l2 2h8v9.5h-15z",
  clip: "M15.5 9.5l-5.6 5.6a3.5 3.5 0 0 1-5-5l6-6a2.3 2.3 0 0 1 3.3 3.3l-5.9 5.9a1.1 1.1 0 0 1-1.6-1.6L12 6.4",
  download: "M10 3v10M6 9l4 4 4-4M4 16.5h12",
  copy: "M7.5 7.5h9v9h-9zM4 12.5h-.5v-9h9V4",
  trash: "M3.5 5.5h13M8 5.5V3h4v2.5M5 5.5l1 11.5h8l1-11.5",
  sliders: "M3 6h8M15 6h2M3 14h2M9 14h8M13 4v4M7 12v4",
  alert: "M10 3l8 13.5H2zM10 8.5v3.2M10 14.2v.1",
  info: "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15M10 9.5v4M10 6.6v.1",
  shield: "M10 2.5l6 2.2v5c0 3.7-2.4 6.4-6 7.8-3.6-1.4-6-4.1-6-7.8v-5zM7.5 10l1.8 1.8 3.2-3.6",
  terminal: "M4 6l4 4-4 4M10.5 14.5H16",
  chart: "M3 3v14h14M6.5 12.5l3-4 2.5 2 4-5",
  table: "M3 4h14v12H3zM3 8h14M8 8v8",
  system: "M3 4h14v9.5H3zM7.5 16.5h5",
  light:
    "M10 7a3 3 0 1 0 0 6 3 3 0 0 0 0-6M10 2.5v1M10 16.5v1M2.5 10h1M16.5 10h1M4.7 4.7l.7.7M14.6 14.6l.7.7M4.7 15.3l.7-.7M14.6 5.4l.7-.7",
  dark: "M16.5 11.5A7 7 0 1 1 8.5 3.5a5.7 5.7 0 0 0 8 8",
  leave: "M8 3.5H4v13h4M12.5 6.5L16 10l-3.5 3.5M16 10H8",
};
const SVG = "http://www.w3.org/2000/svg";

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

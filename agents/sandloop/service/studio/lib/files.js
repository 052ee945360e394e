// Saving and showing files that a sandbox made, in ways that cannot run them.

import { request } from "./api.js";
import { h } from "./dom.js";

const PICTURES = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
  svg: "image/svg+xml",
};
const LARGEST_PICTURE = 8 * 2 ** 20;

export const pictureType = (name) => {
  const ending = name.match(/\.(\w+)$/)?.[1].toLowerCase();
  return Object.hasOwn(PICTURES, ending) ? PICTURES[ending] : null;
};

/** A blob's address has Studio's origin, so the blob gets a type that browsers only save. */
export async function download(path, name) {
  const content = await (await request("GET", path)).blob();
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: name.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** A `data:` address, which has no origin even in a tab of its own. Null if it is too large. */
export async function pictureAddress(path, name) {
  const response = await request("GET", path);
  if (response.headers.get("Content-Length") > LARGEST_PICTURE) {
    await response.body.cancel();
    return null;
  }
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([await response.blob()], { type: pictureType(name) }));
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  return reader.result;
}

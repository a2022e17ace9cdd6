// page_data.js: reads the two blocks of data in the page.
/** @import {Detail, Report} from "./types.js" */

/** @param {string} id */
function blockText(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/** @type {Report} */
export const report = JSON.parse(blockText("report-data"));

/** @returns {Promise<Detail>} */
export async function loadDetail() {
  const characters = atob(blockText("detail-data"));
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  const plain = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(plain).json();
}

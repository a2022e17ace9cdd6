// page_data.js: reads the two blocks of data in the page.
/** @import {Detail, Report} from "./types.js" */

/** @param {string} id */
function blockText(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/** @type {Report} */
export const report = JSON.parse(blockText("report-data"));

const packedDetail = blockText("detail-data");

/** @returns {Promise<Detail>} */
export async function loadDetail() {
  const characters = atob(packedDetail);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  const packed = /** @type {ReadableStream} */ (new Response(bytes).body);
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
}

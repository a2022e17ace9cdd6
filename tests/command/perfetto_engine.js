// node perfetto_engine.js FOLDER: runs the trace processor of the Perfetto UI build in FOLDER.
// Each line of standard input is a request in base64; each line of output is its reply.
const { readFileSync } = require("node:fs");
const { join } = require("node:path");
const { runInThisContext } = require("node:vm");

const read = (name) => readFileSync(join(process.argv[2], name));

// What the engine needs of the web worker that it was built for.
globalThis.self = globalThis;
globalThis.importScripts = () => {};
globalThis.location = new URL("file:///");
globalThis.XMLHttpRequest = function () {
  const response = Uint8Array.from(read("trace_processor.wasm")).buffer;
  return { response, open: () => {}, send: () => {} };
};
runInThisContext(read("engine_bundle.js").toString());

setImmediate(() => {
  const pieces = [];
  const channel = { postMessage: (piece) => pieces.push(Buffer.from(piece)) };
  globalThis.onmessage({ data: channel });
  for (const request of readFileSync(0, "ascii").split("\n")) {
    channel.onmessage({ data: Uint8Array.from(Buffer.from(request, "base64")) });
    console.log(Buffer.concat(pieces.splice(0)).toString("base64"));
  }
});

# shellcheck shell=bash
# Buffers, the thread pool and a worker thread.
"$@" node - <<'END'
const { createHash } = require("crypto");
const { promisify } = require("util");
const { Worker } = require("worker_threads");
const zlib = require("zlib");

async function digest(seed) {
  const text = JSON.stringify(Array.from({ length: 3000 }, (_, n) => ({ n: n * seed, text: "x".repeat(n % 200) })));
  const unpacked = await promisify(zlib.gunzip)(await promisify(zlib.gzip)(text));
  return createHash("sha256").update(unpacked).digest("hex");
}

Promise.all([1, 2, 3, 4, 5, 6].map(digest)).then((digests) => {
  console.log(digests.join("\n"));
  const source = 'require("worker_threads").parentPort.postMessage(Buffer.alloc(1 << 22, 7))';
  new Worker(source, { eval: true }).on("message", (bytes) => console.log(bytes.length, bytes[12345]));
});
END

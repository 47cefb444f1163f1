// A web worker that fetches a stored film and decodes it. A browser's own decoder keeps 8 bits of
// the 16. This one reads only what the store writes: grey PNG, not interlaced.

async function decode(bytes) {
  const view = new DataView(bytes.buffer);
  const [width, height, depth] = [view.getUint32(16), view.getUint32(20), bytes[24] / 8];
  const text = new TextDecoder();
  const packed = [];
  let window;
  for (let at = 8; at < bytes.length; at += 12 + view.getUint32(at)) {
    const kind = text.decode(bytes.subarray(at + 4, at + 8));
    const body = bytes.subarray(at + 8, at + 8 + view.getUint32(at));
    if (kind === "IDAT") packed.push(body);
    if (kind === "tEXt") window = text.decode(body).match(/\d+/g).map(Number);
  }
  const stream = new Blob(packed).stream().pipeThrough(new DecompressionStream("deflate"));
  const rows = new Uint8Array(await new Response(stream).arrayBuffer());
  const length = width * depth;
  const pixels = new Uint16Array(width * height);
  let above = new Uint8Array(length);
  let max = 1;
  for (let y = 0; y < height; y++) {
    const start = y * (length + 1);
    const row = rows.subarray(start + 1, start + 1 + length);
    unfilter(rows[start], row, above, depth);
    for (let x = 0; x < width; x++) {
      const value = depth === 2 ? (row[2 * x] << 8) | row[2 * x + 1] : row[x];
      pixels[y * width + x] = value;
      if (value > max) max = value;
    }
    above = row;
  }
  const sizes = [{ pixels, width, height }];
  while (sizes.at(-1).width > 400 && sizes.at(-1).height > 400) sizes.push(halve(sizes.at(-1)));
  return { sizes, window, max };
}

// The five filters of the PNG specification, section 9.
function unfilter(kind, row, above, step) {
  if (kind === 4) {
    for (let first = 0; first < step; first++) paeth(row, above, first, step);
    return;
  }
  for (let x = 0; kind && x < row.length; x++) {
    const left = x < step ? 0 : row[x - step];
    row[x] += kind === 1 ? left : kind === 2 ? above[x] : (left + above[x]) >> 1;
  }
}

// Without branches, which a film's noise would make the processor guess wrong half the time.
function paeth(row, above, first, step) {
  for (let x = first, left = 0, corner = 0; x < row.length; x += step) {
    const up = above[x];
    const fromLeft = Math.abs(up - corner);
    const fromUp = Math.abs(left - corner);
    const fromCorner = Math.abs(left + up - 2 * corner);
    const notLeft = ((fromUp - fromLeft) | (fromCorner - fromLeft)) >> 31;
    const other = up ^ ((up ^ corner) & ((fromCorner - fromUp) >> 31));
    left = row[x] = (row[x] + (left ^ ((left ^ other) & notLeft))) & 255;
    corner = up;
  }
}

function halve({ pixels, width: stride, height: rows }) {
  const [width, height] = [stride >> 1, rows >> 1];
  const half = new Uint16Array(width * height);
  for (let y = 0; y < height; y++) {
    for (let x = 0, at = 2 * y * stride; x < width; x++, at += 2) {
      const sum = pixels[at] + pixels[at + 1] + pixels[at + stride] + pixels[at + stride + 1];
      half[y * width + x] = (sum + 2) >> 2;
    }
  }
  return { pixels: half, width, height };
}

// One film at a time, so that the one wanted first is ready first.
let turn = Promise.resolve();
onmessage = ({ data: address, ports: [port] }) => {
  turn = turn.then(async () => {
    try {
      const response = await fetch(address, { signal: AbortSignal.timeout(120_000) });
      if (!response.ok) throw new Error((await response.json()).error);
      const picture = await decode(new Uint8Array(await response.arrayBuffer()));
      port.postMessage({ picture }, picture.sizes.map((size) => size.pixels.buffer));
    } catch (error) {
      port.postMessage({ error: error.message });
    }
  });
};

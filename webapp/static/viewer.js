// A film on a canvas, with zoom, pan, inversion, and window and level on its stored values.

const decoders = [1, 2].map(() => new Worker(new URL("pixels.js", import.meta.url)));

export function loadPicture(film) {
  const { port1, port2 } = new MessageChannel();
  const [decoder] = decoders.reverse(); // They take turns.
  decoder.postMessage(new URL(`annotate/films/${film}/pixels`, document.baseURI).href, [port2]);
  return new Promise((done, fail) => {
    port1.onmessage = ({ data }) => {
      port1.close();
      if (data.picture) done(data.picture);
      else fail(new Error(data.error));
    };
  });
}

const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

export class Viewer {
  #scratch = document.createElement("canvas");
  #pointers = new Map();
  #frame = 0;

  constructor(canvas, levelSlider, widthSlider) {
    Object.assign(this, { canvas, levelSlider, widthSlider });
    for (const slider of [levelSlider, widthSlider]) {
      slider.oninput = () => this.#setWindow(+levelSlider.value, +widthSlider.value);
    }
    new ResizeObserver(() => this.#draw()).observe(canvas);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.ondblclick = () => this.reset();
    canvas.onwheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoomBy(Math.exp(-pixels / 400), event.offsetX, event.offsetY);
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    };
    canvas.onlostpointercapture = (event) => this.#pointers.delete(event.pointerId);
    canvas.onpointermove = (event) => this.#drag(event);
  }

  /** Draws at once. With no picture, the canvas is blank. */
  show(picture) {
    this.picture = picture;
    this.heatmap = null;
    this.reset();
    this.#draw();
  }

  reset() {
    Object.assign(this, { zoom: 1, panX: 0, panY: 0, inverted: false });
    if (!this.picture) return;
    const { window: [low, high], max } = this.picture;
    this.levelSlider.max = max;
    this.widthSlider.max = Math.ceil(1.5 * max);
    this.#setWindow((low + high) / 2, high - low);
  }

  invert() {
    this.inverted = !this.inverted;
    this.#redraw();
  }

  /** `heatmap` has an image, and the region that it covers in fractions of the film. */
  overlay(heatmap) {
    this.heatmap = heatmap;
    this.#redraw();
  }

  zoomBy(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const zoom = clamp(this.zoom * factor, 0.5, 64);
    const [fromX, fromY] = [x - this.canvas.clientWidth / 2, y - this.canvas.clientHeight / 2];
    this.panX = fromX - ((fromX - this.panX) * zoom) / this.zoom;
    this.panY = fromY - ((fromY - this.panY) * zoom) / this.zoom;
    this.zoom = zoom;
    this.#redraw();
  }

  #drag({ pointerId, offsetX: x, offsetY: y, buttons, shiftKey }) {
    if (!this.#pointers.has(pointerId) || !this.picture) return;
    const [oldX, oldY] = this.#pointers.get(pointerId);
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    this.#pointers.set(pointerId, [x, y]);
    if (other) {
      const apart = (a, b) => Math.max(1, Math.hypot(a - other[0], b - other[1]));
      this.zoomBy(apart(x, y) / apart(oldX, oldY), (x + other[0]) / 2, (y + other[1]) / 2);
    } else if (buttons & 2 || shiftKey) {
      const step = (this.picture.window[1] - this.picture.window[0]) / 500;
      this.#setWindow(this.level + (y - oldY) * step, this.width + (x - oldX) * step);
    } else {
      this.panX += x - oldX;
      this.panY += y - oldY;
      this.#redraw();
    }
  }

  #setWindow(level, width) {
    this.level = clamp(level, 0, +this.levelSlider.max);
    this.width = clamp(width, 1, +this.widthSlider.max);
    for (const [slider, value] of [[this.levelSlider, this.level], [this.widthSlider, this.width]]) {
      slider.nextElementSibling.value = slider.value = Math.round(value);
    }
    this.#redraw();
  }

  #redraw() {
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const { canvas, picture } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    if (!picture) return;
    const [full] = picture.sizes;
    const scale = Math.min(canvas.width / full.width, canvas.height / full.height) * this.zoom;
    const [wide, tall] = [full.width * scale, full.height * scale];
    const left = (canvas.width - wide) / 2 + this.panX * devicePixelRatio;
    const top = (canvas.height - tall) / 2 + this.panY * devicePixelRatio;
    // Only what is in view is shaded, from the smallest size with a pixel for each of the screen's.
    const size = picture.sizes.findLast(({ width }) => width >= wide) ?? full;
    const [stepX, stepY] = [wide / size.width, tall / size.height];
    const x0 = clamp(Math.floor(-left / stepX), 0, size.width);
    const y0 = clamp(Math.floor(-top / stepY), 0, size.height);
    const columns = clamp(Math.ceil((canvas.width - left) / stepX), 0, size.width) - x0;
    const rows = clamp(Math.ceil((canvas.height - top) / stepY), 0, size.height) - y0;
    if (columns < 1 || rows < 1) return;
    Object.assign(this.#scratch, { width: columns, height: rows });
    this.#scratch.getContext("2d").putImageData(this.#shade(size, x0, y0, columns, rows), 0, 0);
    const pen = canvas.getContext("2d");
    pen.drawImage(this.#scratch, left + x0 * stepX, top + y0 * stepY, columns * stepX, rows * stepY);
    if (this.heatmap) {
      const [a, b, c, d] = this.heatmap.region;
      pen.globalAlpha = 0.6;
      pen.drawImage(this.heatmap.image, left + a * wide, top + b * tall, (c - a) * wide, (d - b) * tall);
    }
  }

  #shade({ pixels, width }, x0, y0, columns, rows) {
    const shades = new Uint32Array(this.picture.max + 1).map((_, value) => {
      const grey = Math.round(255 * clamp((value - this.level) / this.width + 0.5, 0, 1));
      return 0xff000000 + 0x010101 * (this.inverted ? 255 - grey : grey);
    });
    const image = new ImageData(columns, rows);
    const out = new Uint32Array(image.data.buffer);
    for (let y = 0, to = 0; y < rows; y++) {
      for (let from = (y0 + y) * width + x0, end = to + columns; to < end; ) {
        out[to++] = shades[pixels[from++]];
      }
    }
    return image;
  }
}

// Offering the film on the visitors' page. What is sent is the canvas that the visitor sees.
document.addEventListener("click", async ({ target }) => {
  if (!target.matches("#lb-offer-open")) return;
  const dialog = document.querySelector("#lb-offer");
  const form = dialog.querySelector(".lb-offer-form");
  const [canvas, error, code] = ["canvas", ".lb-error", "output"].map((s) => dialog.querySelector(s));
  const film = new Image();
  film.src = document.querySelector("#lb-film style").textContent.match(/url\((.*)\)/)[1];
  await film.decode();
  Object.assign(canvas, { width: film.width, height: film.height });
  const pen = canvas.getContext("2d");
  let boxes = [];

  function draw() {
    pen.drawImage(film, 0, 0);
    for (const [x0, y0, x1, y1] of boxes) pen.fillRect(x0, y0, x1 - x0, y1 - y0);
  }
  const point = ({ offsetX, offsetY }) => [
    Math.round((offsetX * canvas.width) / canvas.clientWidth),
    Math.round((offsetY * canvas.height) / canvas.clientHeight),
  ];
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    boxes.push([...point(event), ...point(event)]);
  };
  canvas.onpointermove = (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    boxes.at(-1).splice(2, 2, ...point(event));
    draw();
  };
  form.again.onclick = () => {
    boxes = [];
    draw();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    event.submitter.disabled = true;
    try {
      const body = await new Promise((done) => canvas.toBlob(done));
      const query = new URLSearchParams(new FormData(form));
      const answer = await (await fetch(`offer?${query}`, { method: "POST", body })).json();
      error.textContent = answer.error ?? "";
      code.value = answer.code ?? "";
      [form.hidden, code.parentElement.hidden] = [Boolean(answer.code), !answer.code];
    } catch {
      error.textContent = "The server cannot be reached.";
    }
    event.submitter.disabled = false;
  };

  form.reset();
  [form.hidden, code.parentElement.hidden, error.textContent] = [false, true, ""];
  draw();
  dialog.showModal();
});

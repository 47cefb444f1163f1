// What the visitors' page does without the server: the heatmap controls, and other ways to add a film.
(() => {
  const rules = document.head.appendChild(document.createElement("style"));

  // Pasted, photographed and example films all go in through the one upload widget.
  async function upload(files) {
    const transfer = new DataTransfer();
    for (const file of files) transfer.items.add(file);
    const widget = () => document.querySelector("#lb-upload input[type=file]");
    for (let tries = 0; !widget() && tries < 100; tries++) {
      await new Promise((resume) => setTimeout(resume, 100)); // Absent while it shows an upload.
    }
    const input = widget();
    if (!input) return;
    input.files = transfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
    if (innerWidth <= 640) document.querySelector("#lb-verdict").scrollIntoView({ behavior: "smooth" });
  }

  async function uploadExample(number) {
    const response = await fetch(`examples/${number}.png`);
    if (response.ok) upload([new File([await response.blob()], `Example ${number}.png`)]);
  }

  function enlarge(card) {
    const dialog = document.querySelector("#lb-enlarged");
    dialog.lastElementChild.replaceChildren(card.cloneNode(true));
    dialog.showModal();
  }

  document.addEventListener("paste", ({ clipboardData }) => {
    if (clipboardData.files.length) upload([...clipboardData.files]);
  });

  document.addEventListener("click", ({ target }) => {
    const example = target.closest("[data-example]");
    if (example) uploadExample(example.dataset.example);
    else if (target.closest("#lb-results button.lb-figure")) enlarge(target.closest(".lb-card"));
    else if (target.matches("#lb-enlarged, #lb-enlarged .lb-figure *")) target.closest("dialog").close();
    else if (target.matches("#lb-photograph")) {
      const camera = Object.assign(document.createElement("input"), { type: "file", accept: "image/*" });
      camera.setAttribute("capture", "environment");
      camera.onchange = () => upload([...camera.files]);
      camera.click();
    }
  });

  document.addEventListener("input", ({ target }) => {
    if (target.name === "lb-opacity") {
      document.documentElement.style.setProperty("--lb-opacity", target.value);
    } else if (target.name === "lb-explain") {
      const at = Number(target.value);
      rules.textContent = at
        ? `.lb .lb-layer { display: none } .lb .lb-layer[data-at="${at}"] { display: inline }`
        : "";
    }
  });
})();

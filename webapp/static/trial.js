// Reading one film with a candidate and with the served models.
import { call } from "./staff.js";

const form = document.querySelector("#lb-trial");

async function read() {
  const input = form.querySelector("input");
  const status = form.querySelector("[role=status]");
  if (!input.files.length) return;
  input.disabled = true;
  status.textContent = "Reading…";
  try {
    const { html } = await call(form.action, { method: "POST", body: input.files[0] });
    document.querySelector("#lb-tried").innerHTML = html; // The server escapes every value.
    status.textContent = `${input.files[0].name} is read, and not kept.`;
  } catch (error) {
    status.textContent = error.message;
  }
  Object.assign(input, { disabled: false, value: "" });
}

if (form) {
  form.addEventListener("change", read);
  read(); // A file may have been chosen before this script arrived.
}

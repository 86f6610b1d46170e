// The behaviour of service.html. Each thing that asks the service is an `Action`, and `render`
// sets whatever follows from the state.

const $ = id => document.getElementById(id);
// The service refuses a larger sigma.
const MAX_SIGMA = 100;
const MAX_TRIES = 10, PATIENCE_MS = 180_000;

// The file, its size, and the small copy that previews are made from.
let photo = null;
let previewIsStale = false;

/** A failure that may pass. With `seconds`, the service has said when to come back. */
class Unavailable extends Error {
  constructor(message, seconds = null) {
    super(message);
    this.seconds = seconds;
  }
}

/** The reply's headers and contents. Whatever goes wrong is thrown in plain words. */
async function ask(path, signal, body = null) {
  let response, contents;
  try {
    signal = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
    response = await fetch(path, { method: body ? "POST" : "GET", body, signal });
    contents = await response.blob();
  } catch {
    // A browser reports a file that it cannot send as it does a service that has stopped.
    await body?.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error("it has moved or changed, or is not a file");
    });
    throw new Unavailable("the service does not answer");
  }
  const { ok, status, headers } = response;
  if (ok) return { headers, contents };
  if (status === 503) {
    const seconds = parseFloat(headers.get("Retry-After"));
    throw new Unavailable("the service is busy", seconds >= 0 ? seconds : 1);
  }
  if (headers.get("Content-Type") === "application/json") {
    throw new Error(JSON.parse(await contents.text()).error);
  }
  throw new Unavailable(`the service failed with status ${status}`);
}

const filter = (image, query, signal) => ask(`filter?${new URLSearchParams(query)}`, signal, image);

/** Something that the page does, and the one message that only it writes. */
class Action {
  #line = document.createElement("p");
  #running = null;

  get isBusy() {
    return this.#running !== null;
  }

  /** Runs `work` in place of any earlier run, and again while the service is busy. */
  async run(aim, work) {
    this.#running?.abort();
    const { signal } = this.#running = new AbortController();
    render();
    for (let tries = 1; !signal.aborted; tries++) {
      try {
        const outcome = await work(signal);
        if (!signal.aborted) this.say(outcome);
        break;
      } catch (error) {
        if (signal.aborted) break;
        if (typeof error.seconds !== "number" || tries === MAX_TRIES) {
          this.#report(aim, work, error);
          break;
        }
        this.say(`Waiting to ${aim}: ${error.message}.`);
        await new Promise(resolve => setTimeout(resolve, 1000 * error.seconds));
      }
    }
    if (!signal.aborted) this.#running = null;
    render();
  }

  say(text = "", kind = "") {
    // A screen reader would repeat it.
    if (text === this.#line.firstChild?.data) return;
    this.#line.textContent = text;
    this.#line.className = kind;
    if (text) $("status").prepend(this.#line);
    else this.#line.remove();
  }

  #report(aim, work, error) {
    this.say(`Could not ${aim}: ${error.message.replace(/\.$/, "")}.`, "error");
    this.#line.querySelector("button")?.remove();
    const button = this.#line.appendChild(document.createElement("button"));
    if (error instanceof Unavailable) {
      button.textContent = "Try again";
      button.onclick = () => {
        this.say(`Trying again to ${aim}…`);
        this.run(aim, work);
      };
    } else {
      button.textContent = "Dismiss";
      button.onclick = () => this.say();
    }
  }
}

const listing = new Action(), opening = new Action();
const previewing = new Action(), downloading = new Action();

function render() {
  for (const output of document.querySelectorAll("output")) {
    output.value = $(output.htmlFor.value).value;
  }
  $("strength").disabled = !$("lut").value;
  $("width").disabled = !photo;
  $("download").disabled = !photo || opening.isBusy || downloading.isBusy;
  $("preview").ariaBusy = opening.isBusy || previewing.isBusy;
}

/** The chosen filters, for an image `scale` times the preview, whose pixels the sliders count. */
function chosenFilters(scale) {
  const blur = $("blur").valueAsNumber, sharpen = $("sharpen").valueAsNumber;
  const sigma = pixels => (pixels * scale).toFixed(2);
  const values = {
    blur: blur ? sigma(blur) : null,
    sharpen: sharpen ? `${sharpen},${sigma(1)}` : null,
    lut: $("lut").value ? `${$("lut").value},${$("strength").value}` : null,
    grayscale: $("grayscale").checked ? "" : null,
  };
  const shown = [...$("filters").querySelectorAll("[name]")];
  return shown.map(({ name }) => [name, values[name]]).filter(([, value]) => value !== null);
}

/** The query that gives the preview's picture at this width. */
function downloadQuery(width) {
  const zoom = width / photo.width, scale = zoom * photo.timesPreview;
  const resize = factor => {
    const sides = [photo.width, photo.height].map(side => Math.round(side * factor) || 1);
    return ["resize", sides.join("x")];
  };
  const widest = Math.max($("blur").valueAsNumber, $("sharpen").valueAsNumber ? 1 : 0);
  const shrink = MAX_SIGMA / (scale * widest);
  if (shrink >= 1) return [["resize", `${width}x`], ...chosenFilters(scale)];
  // A sigma past the limit comes with no detail that a smaller image would lose.
  return [resize(zoom * shrink), ...chosenFilters(scale * shrink), resize(zoom)];
}

function open(file) {
  if (!file) return;
  opening.say(`Opening ${file.name}…`);
  opening.run(`open ${file.name}`, async signal => {
    const query = { fit: "1024x1024", priority: "high" };
    const { headers, contents: small } = await filter(file, query, signal);
    const [width, height] = headers.get("Original-Size").split("x").map(Number);
    const bitmap = await createImageBitmap(small);
    signal.throwIfAborted();
    const timesPreview = Math.max(width, height) / Math.max(bitmap.width, bitmap.height);
    photo = { file, small, width, height, timesPreview };
    $("width").value = width;
    // What it last said was about the photo that this one replaces.
    if (!downloading.isBusy) downloading.say();
    preview();
  });
}

/** One preview is on its way at a time, and the last has the controls' final values. */
function preview() {
  previewIsStale = true;
  if (!photo || previewing.isBusy) return;
  previewing.run("update the preview", async signal => {
    do {
      previewIsStale = false;
      const { file, small, width, height } = photo, started = performance.now();
      const { contents } = await filter(small, [...chosenFilters(1), ["priority", "high"]], signal);
      URL.revokeObjectURL($("preview").src);
      $("preview").src = URL.createObjectURL(contents);
      await $("preview").decode();
      $("preview").hidden = false;
      $("hint").hidden = true;
      if ($("name").textContent !== file.name) $("name").textContent = file.name;
      const milliseconds = Math.round(performance.now() - started);
      $("details").textContent = ` · ${width} × ${height} · ${milliseconds} ms`;
    } while (previewIsStale);
  });
}

const link = document.createElement("a");

async function download() {
  const { file } = photo, query = downloadQuery($("width").valueAsNumber);
  const hadFocus = document.activeElement === $("download");
  downloading.say(`Filtering ${file.name}…`);
  await downloading.run(`download ${file.name}`, async signal => {
    const { contents } = await filter(file, query, signal);
    URL.revokeObjectURL(link.href);
    link.href = URL.createObjectURL(contents);
    link.download = `${file.name.replace(/\.\w+$/, "")}-filtered.${contents.type.split("/")[1]}`;
    link.click();
    return `Downloaded ${link.download}.`;
  });
  // The button lost the keyboard's focus when it was disabled.
  if (hadFocus && document.activeElement === document.body) $("download").focus();
}

$("filters").oninput = () => {
  render();
  preview();
};
$("controls").onsubmit = event => {
  event.preventDefault();
  download();
};
// A small download is over before the second click of a double click, or a held key's repeat.
$("download").onclick = event => event.detail < 2;
$("controls").onkeydown = event => !(event.repeat && event.key === "Enter");
$("choose").onclick = $("hint").onclick = () => $("file").click();
$("file").onchange = () => {
  open($("file").files[0]);
  // Or choosing the same file again would do nothing.
  $("file").value = "";
};
document.ondragover = event => event.preventDefault();
document.ondrop = event => {
  event.preventDefault();
  open(event.dataTransfer.files[0]);
};

listing.run("list the looks", async signal => {
  const { contents } = await ask("luts", signal);
  for (const name of JSON.parse(await contents.text())) $("lut").add(new Option(name, name));
});

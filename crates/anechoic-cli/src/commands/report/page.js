"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
byId("data").remove();

/** The pixels around each plot that hold its labels. The style sheet repeats the top and the bottom. */
const MARGIN = { left: 52, right: 12, top: 8, bottom: 36 };
const RESTORED_COLOURS = ["#5fd3a6", "#62b6ff", "#e58cff", "#f2e160", "#ff8fa3", "#8ce8f0", "#b4e067", "#b9a5ff"];
const COLOURS = { input: "#ffab5e", removed: "#b3b3c0", reference: "#ffffff" };
/** The foot and the top of the pitch plot, in Hz. */
const PITCH = [55, 520];
/** Tracks that drift further apart than this, in seconds, are brought together at a switch. */
const DRIFT = 0.04;

const { tracks, axes, seconds } = data;
const view = { start: 0, span: seconds };
const lanes = [];
let heard = tracks[0];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Strings among `children` become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function coloured(node, track) {
  node.style.setProperty("--colour", track.colour);
  return node;
}

function blobUrl(base64, type) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return URL.createObjectURL(new Blob([bytes], { type }));
}

function clock(time, decimals) {
  const rounded = Number(time.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals);
  if (seconds < 60) return rest;
  const minutes = Math.floor(rounded / 60);
  const head = seconds < 3600 ? minutes : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}`;
  return `${head}:${rounded % 60 < 10 ? "0" : ""}${rest}`;
}

function complain(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: false });
}

// The player. All tracks run together and all but one are muted, so a switch has no gap.

const position = () => heard.audio.currentTime;

function seek(time) {
  for (const { audio } of tracks) audio.currentTime = clamp(time, 0, seconds);
  showPosition(true);
}

function start(audio) {
  audio.play().catch((error) => error.name === "AbortError" || complain(`The sound cannot be played: ${error.message}`));
}

function playOrPause() {
  const playing = !heard.audio.paused;
  if (playing) tracks.forEach(({ audio }) => audio.pause());
  seek(heard.audio.ended ? 0 : position());
  if (!playing) tracks.forEach(({ audio }) => start(audio));
}

function hear(track) {
  if (Math.abs(track.audio.currentTime - position()) > DRIFT) track.audio.currentTime = position();
  if (!heard.audio.paused && track.audio.paused && !track.audio.ended) start(track.audio);
  heard = track;
  for (const other of tracks) {
    other.audio.muted = other !== track;
    other.button.setAttribute("aria-pressed", other === track);
    other.figure.classList.toggle("heard", other === track);
  }
}

/** Moves the cursors. With `follow`, a position outside the view turns the page. */
function showPosition(follow) {
  const time = position();
  if (follow && (time < view.start || time > view.start + view.span)) setView(time - 0.05 * view.span, view.span);
  byId("play").textContent = heard.audio.paused ? "Play" : "Pause";
  byId("position").value = time;
  byId("clock").textContent = `${clock(time, 1)} / ${clock(seconds, 1)}`;
  const share = (time - view.start) / view.span;
  for (const { cursor } of lanes) {
    cursor.hidden = share < 0 || share > 1;
    cursor.style.left = `calc(${MARGIN.left}px + (100% - ${MARGIN.left + MARGIN.right}px) * ${share})`;
  }
}

let animation = 0;
function animate() {
  cancelAnimationFrame(animation);
  showPosition(true);
  if (!heard.audio.paused) animation = requestAnimationFrame(animate);
}

// The plots, which share one time axis.

function setView(from, span) {
  view.span = clamp(span, Math.min(seconds, 60 * axes.column_seconds), seconds);
  view.start = clamp(from, 0, seconds - view.span);
  lanes.forEach(draw);
  showPosition(false);
}

function zoom(factor) {
  const share = clamp((position() - view.start) / view.span, 0.1, 0.9);
  setView(position() - share * view.span * factor, view.span * factor);
}

function draw({ canvas, unit, ticks, paint }) {
  const ratio = devicePixelRatio;
  [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
  const width = canvas.clientWidth - MARGIN.left - MARGIN.right;
  const height = canvas.clientHeight - MARGIN.top - MARGIN.bottom;
  const x = (time) => ((time - view.start) / view.span) * width;
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.translate(MARGIN.left, MARGIN.top);
  pen.fillRect(0, 0, width, height);
  pen.save();
  pen.rect(0, 0, width, height);
  pen.clip();
  paint(pen, x, height);
  pen.restore();

  Object.assign(pen, { fillStyle: "#a4a4b2", font: "11px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
  for (const [label, share] of ticks) {
    pen.fillText(label, -7, (1 - share) * height);
    pen.fillRect(-4, (1 - share) * height - 0.5, 4, 1);
  }
  pen.textAlign = "center";
  const least = (view.span * 80) / width;
  const steps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800];
  const step = steps.find((step) => step >= least) ?? 3600 * Math.ceil(least / 3600);
  for (let count = Math.ceil(view.start / step); count * step <= view.start + view.span; count++) {
    const label = clock(count * step, step < 0.1 ? 2 : step < 1 ? 1 : 0);
    const room = width + MARGIN.right - pen.measureText(label).width / 2;
    pen.fillText(label, Math.min(x(count * step), room), height + 13);
    pen.fillRect(x(count * step) - 0.5, height, 1, 4);
  }
  pen.fillText(`Time, ${seconds < 60 ? "s" : seconds < 3600 ? "min:s" : "h:min:s"}`, width / 2, height + 28);
  pen.rotate(-Math.PI / 2);
  pen.fillText(unit, -height / 2, 9 - MARGIN.left);
}

function paintSpectrogram(track, pen, x, height) {
  pen.imageSmoothingQuality = "high";
  let from = 0;
  for (const tile of track.tiles) {
    const to = from + tile.naturalWidth * axes.column_seconds;
    const [left, right] = [Math.round(x(from)), Math.round(x(to))];
    if (to > view.start && from < view.start + view.span) pen.drawImage(tile, left, 0, right - left, height);
    from = to;
  }
}

const pitchHeight = (hertz) => Math.log(hertz / PITCH[0]) / Math.log(PITCH[1] / PITCH[0]);

function paintPitch(pen, x, height) {
  const [first, count] = [Math.floor(view.start / axes.column_seconds), view.span / axes.column_seconds];
  for (const { kind, pitch, colour } of tracks) {
    // The input's marks are the largest, so they show around those of a version that agrees with it.
    const size = (kind === "input" ? 5 : 2) / (count > 5000 ? 2 : 1);
    pen.fillStyle = colour;
    for (let column = first; column <= first + count + 1; column++) {
      if (!pitch[column]) continue;
      pen.fillRect(x(column * axes.column_seconds) - size / 2, (1 - pitchHeight(pitch[column])) * height - size / 2, size, size);
    }
  }
}

/** A click seeks, and switches to `track` if there is one. A drag zooms. */
function followPointer(plot, track) {
  const choice = plot.querySelector(".choice");
  const width = () => plot.clientWidth - MARGIN.left - MARGIN.right;
  const place = (event) => clamp(event.clientX - plot.getBoundingClientRect().left - MARGIN.left, 0, width());
  let pressed = null;
  const release = () => ([pressed, choice.hidden] = [null, true]);
  plot.onpointerdown = (event) => {
    if (event.button !== 0) return;
    pressed = place(event);
    if (event.isTrusted) plot.setPointerCapture(event.pointerId);
  };
  plot.onpointermove = (event) => {
    if (pressed === null) return;
    choice.hidden = false;
    choice.style.left = `${MARGIN.left + Math.min(pressed, place(event))}px`;
    choice.style.width = `${Math.abs(pressed - place(event))}px`;
  };
  plot.onpointerup = (event) => {
    if (pressed === null) return;
    const from = view.start + (Math.min(pressed, place(event)) / width()) * view.span;
    const dragged = Math.abs(pressed - place(event));
    release();
    if (dragged > 8) setView(from - 1e-3, (dragged / width()) * view.span);
    else if (track) hear(track);
    seek(from);
  };
  plot.onpointercancel = release;
}

function addLane(caption, lane, track) {
  const figure = byId("lane").content.firstElementChild.cloneNode(true);
  figure.querySelector("figcaption").append(...caption);
  figure.querySelector("canvas").ariaLabel = `${lane.unit} over time: ${figure.textContent.trim()}`;
  followPointer(figure.querySelector(".plot"), track);
  lanes.push({ ...lane, canvas: figure.querySelector("canvas"), cursor: figure.querySelector(".cursor") });
  return byId("lanes").appendChild(figure);
}

// Putting the page together.

function nameTracks() {
  const several = tracks.filter(({ kind }) => kind === "restored").length > 1;
  let version = -1;
  for (const track of tracks) {
    if (track.kind === "restored") version++;
    const letter = several && ["restored", "removed"].includes(track.kind) ? ` ${"ABCDEFGH"[version]}` : "";
    track.label = track.kind[0].toUpperCase() + track.kind.slice(1) + letter;
    track.colour = COLOURS[track.kind] ?? RESTORED_COLOURS[version];
  }
}

function addTrack(track, index) {
  track.audio = element("audio", { src: blobUrl(track.sound, "audio/ogg; codecs=opus"), preload: "auto" });
  // A track that was turned down so as not to clip takes the others down with it.
  track.audio.volume = Math.min(...tracks.map(({ level }) => level)) / track.level;
  track.audio.onplay = track.audio.onpause = animate;
  track.audio.onerror = () => complain("This browser cannot play Ogg Opus, so the page has no sound.");
  track.sound = null;
  track.tiles = track.tiles.map((tile) => element("img", { src: blobUrl(tile, "image/png") }));

  const key = index < 9 ? [element("kbd", {}, index + 1)] : [];
  const button = element("button", { type: "button", title: track.name, onclick: () => hear(track) }, ...key, track.label);
  track.button = byId("versions").appendChild(coloured(button, track));
  const ticks = axes.frequencies.map(([hertz, share]) => [hertz / 1000, share]);
  const lane = { unit: "Frequency, kHz", ticks, paint: (...tools) => paintSpectrogram(track, ...tools) };
  const about = track.kind === "removed" ? `what ${track.name} took out, at its level in the input` : track.name;
  track.figure = coloured(addLane([element("b", {}, track.label), about], lane, track), track);
  track.figure.append(track.audio);
  byId("notes").append(...track.notes.map((note) => element("li", {}, `${track.label}: ${note}.`)));
}

function fillScores(versions) {
  const headings = data.columns.map((column) => element("th", {}, `${column.title} ${column.higher_is_better ? "↑" : "↓"}`));
  byId("scores").append(element("tr", {}, element("th", {}, "Version"), ...headings));
  const rivals = versions.filter(({ kind }) => kind !== "reference");
  for (const track of versions) {
    const cells = data.columns.map(({ key, decimals, higher_is_better }) => {
      const shown = (value) => value?.toFixed(decimals) ?? "–";
      const known = rivals.map(({ scores }) => scores[key]).filter(Number.isFinite);
      const [own, top] = [track.scores[key], (higher_is_better ? Math.max : Math.min)(...known)].map(shown);
      const best = rivals.includes(track) && own === top && known.some((value) => shown(value) !== top);
      return element("td", { className: best ? "best" : "" }, own);
    });
    byId("scores").append(element("tr", {}, coloured(element("th", { scope: "row" }, track.label), track), ...cells));
  }
}

function pressKey(event) {
  const skip = Math.min(5, view.span / 10);
  const neighbour = (step) => hear(tracks.at((tracks.indexOf(heard) + step) % tracks.length));
  const actions = {
    " ": playOrPause,
    ArrowLeft: () => seek(position() - skip),
    ArrowRight: () => seek(position() + skip),
    ArrowUp: () => neighbour(-1),
    ArrowDown: () => neighbour(1),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    ...Object.fromEntries(tracks.map((track, index) => [index + 1, () => hear(track)])),
  };
  if (event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}

document.title = `${data.title} · anechoic report`;
byId("title").textContent = data.title;
byId("summary").textContent = `The versions are shown and played at the same loudness. The sound is Opus at ${data.kilobits} kbit/s.`;
byId("scale-low").textContent = `Level: ${axes.decibels[0]} dB`;
byId("scale-high").textContent = `${axes.decibels[1]} dB`;
byId("scale-colours").style.background = `linear-gradient(to right, ${axes.colours})`;

nameTracks();
tracks.forEach(addTrack);
const versions = tracks.filter(({ kind }) => kind !== "removed");
const legend = versions.map((track) => coloured(element("b", {}, `■ ${track.label}`), track));
const pitchTicks = [60, 100, 150, 200, 300, 500].map((hertz) => [hertz, pitchHeight(hertz)]);
addLane([element("b", {}, "Pitch"), ...legend], { unit: "F0, Hz", ticks: pitchTicks, paint: paintPitch });
fillScores(versions);
hear(heard);

Object.assign(byId("position"), { max: seconds, oninput: (event) => seek(event.target.valueAsNumber) });
byId("play").onclick = playOrPause;
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("zoom-all").onclick = () => setView(0, seconds);
addEventListener("keydown", pressKey);
// Without this, some browsers also press the focused button.
addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
addEventListener("resize", () => setView(view.start, view.span));
const tiles = tracks.flatMap((track) => track.tiles);
Promise.all(tiles.map((tile) => new Promise((done) => (tile.onload = done)))).then(() => setView(0, seconds));

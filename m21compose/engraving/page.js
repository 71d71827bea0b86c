"use strict";
const SECONDS_A_QUARTER = 0.6;
const LOOK_AHEAD = 1.0;
const music = JSON.parse(document.getElementById("music").textContent);
const views = [...document.querySelectorAll(".view")];
let audio, playing;

const lettersOf = (element) => element.dataset.region.split(" ");

function light(view, letters) {
  for (const element of view.querySelectorAll("[data-region]")) {
    element.classList.toggle("lit", lettersOf(element).some((letter) => letter && letters.includes(letter)));
  }
}

function highlight(ids) {
  for (const element of document.querySelectorAll(".on")) element.classList.remove("on");
  for (const id of ids) document.getElementById(id)?.classList.add("on");
}

function stop() {
  if (!playing) return;
  clearInterval(playing.timer);
  playing.output.disconnect();
  playing = null;
  highlight([]);
}

function sound(output, start, end, pitch, loudness) {
  const tone = new OscillatorNode(audio, { type: "triangle", frequency: 440 * 2 ** ((pitch - 69) / 12) });
  const envelope = new GainNode(audio, { gain: 0 });
  envelope.gain.setTargetAtTime(0.13 * loudness, start, 0.008);
  envelope.gain.setTargetAtTime(0, Math.max(start + 0.02, end - 0.05), 0.02);
  tone.connect(envelope).connect(output);
  tone.start(start);
  tone.stop(end + 0.15);
}

function play(view, element) {
  stop();
  const letter = lettersOf(element)[0];
  const panels = music[views.indexOf(view)];
  const panel = element.dataset.side === "a" ? panels[0] : panels.slice(1).find((other) => letter in other.spans);
  const [from, until] = panel.spans[letter];
  const seconds = (quarters) => (Math.min(Math.max(quarters, from), until) - from) * SECONDS_A_QUARTER;
  const notes = panel.notes
    .map(([onset, duration, pitch, loudness, ids]) => ({ start: seconds(onset), end: seconds(onset + duration), pitch, loudness, ids }))
    .filter((note) => note.end > note.start + 0.001);
  audio ??= new AudioContext();
  audio.resume();
  const output = new DynamicsCompressorNode(audio);
  output.connect(audio.destination);
  const zero = audio.currentTime + 0.08;
  let next = 0;
  // Notes are handed over a second ahead, so that a long piece starts at once.
  const advance = () => {
    const now = audio.currentTime - zero;
    for (; next < notes.length && notes[next].start < now + LOOK_AHEAD; next++) {
      sound(output, zero + notes[next].start, zero + notes[next].end, notes[next].pitch, notes[next].loudness);
    }
    highlight(notes.slice(0, next).filter((note) => note.start <= now && now < note.end).flatMap((note) => note.ids));
    if (now > seconds(until) + 0.2) stop();
  };
  playing = { output, timer: setInterval(advance, 30) };
  advance();
}

for (const view of views) {
  for (const element of view.querySelectorAll("[data-region]")) {
    for (const event of ["mouseenter", "focus"]) element.addEventListener(event, () => light(view, lettersOf(element)));
    for (const event of ["mouseleave", "blur"]) element.addEventListener(event, () => light(view, []));
    element.addEventListener("click", () => play(view, element));
  }
  view.querySelector(".stop").addEventListener("click", stop);
}
document.addEventListener("keydown", (event) => event.key === "Escape" && stop());
document.getElementById("views")?.addEventListener("change", (event) => {
  stop();
  views.forEach((view, place) => (view.hidden = place !== event.target.selectedIndex));
});

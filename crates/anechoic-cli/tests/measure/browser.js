// Uses the report's page as a listener would, and logs what it saw between two markers.
(async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
  const until = async (condition) => {
    for (let tries = 0; !condition(); tries++) {
      if (tries > 2400) throw new Error(`gave up on ${condition}`);
      await new Promise((done) => setTimeout(done, 50));
    }
  };
  const pixels = (canvas) => new Uint32Array(canvas.getContext("2d").getImageData(60, 20, 600, 140).data.buffer);
  const level = async ({ sound, level }) => {
    const bytes = Uint8Array.from(atob(sound), (letter) => letter.charCodeAt(0));
    const decoded = await new OfflineAudioContext(1, 1, 48000).decodeAudioData(bytes.buffer);
    return 10 * Math.log10(decoded.getChannelData(0).reduce((sum, sample) => sum + (sample / level) ** 2, 0));
  };

  const [audios, canvases] = [all("audio"), all("canvas")];
  await until(() => audios.every((audio) => audio.readyState >= 2) && canvases[0].width > 300);
  const fewestColours = Math.min(...canvases.map((canvas) => new Set(pixels(canvas)).size));
  const slider = document.getElementById("position");
  slider.value = 3;
  slider.dispatchEvent(new Event("input"));
  press(" ");
  await until(() => audios[0].currentTime > 3.2);
  const before = audios[0].currentTime;
  press("2");
  const jump = Math.abs(audios[1].currentTime - before);
  const audible = audios.map((audio) => !audio.muted && !audio.paused);
  await until(() => audios[1].currentTime > before + 0.2);
  press(" ");
  const whole = pixels(canvases[0]).join();
  press("+");
  return {
    fewestColours,
    jump,
    audible,
    after: audios[1].currentTime,
    duration: audios[1].duration,
    levelOverReference: (await level(stored.tracks[1])) - (await level(stored.tracks[3])),
    zoomed: pixels(canvases[0]).join() !== whole,
    scoreRows: all("#scores tr").length,
    caption: all("figcaption")[1].textContent,
    injected: "injected" in window,
  };
})()
  .catch((error) => ({ error: String(error) }))
  .then((seen) => console.log(`@@${JSON.stringify(seen)}@@`));

// Plays an episode's cameras. Each fetches only the current picture, so a slow link drops frames.

import { readPicture } from "./api.js";
import { $, html, show } from "./dom.js";
import { name } from "./tables.js";

class Camera {
  #wanted;
  #shown;
  #busy = false;

  constructor(address, ticks) {
    Object.assign(this, { address, ticks, canvas: html("canvas", { role: "img" }) });
    this.canvas.ariaLabel = `Camera ${address.camera}`;
  }

  async seek(tick) {
    this.#wanted = this.ticks.findLast((known) => known <= tick) ?? this.ticks[0];
    if (this.#busy) return;
    this.#busy = true;
    while (this.#shown !== this.#wanted) {
      this.#shown = this.#wanted;
      // If a picture is damaged or fails to load, the previous one stays on screen.
      const picture = await readPicture({ ...this.address, tick: this.#shown }).catch(() => {});
      if (!picture) continue;
      Object.assign(this.canvas, { width: picture.width, height: picture.height });
      this.canvas.getContext("2d").drawImage(picture, 0, 0);
      this.canvas.dataset.tick = this.#shown;
      picture.close();
    }
    this.#busy = false;
  }
}

export class Player {
  #cameras = new Map();
  #detail;
  #frame; // of the animation, while it plays
  place = 0; // among the stored ticks

  // `moved` is called with each tick that is shown.
  constructor(task, moved) {
    Object.assign(this, { task, moved });
  }

  // Called again whenever the episode has grown.
  load(detail) {
    this.#detail = detail;
    const figures = detail.cameras.map(({ name: camera, ticks }) => {
      const address = { task: this.task, episode: detail.episode.id, camera };
      if (!this.#cameras.has(camera)) this.#cameras.set(camera, new Camera(address, ticks));
      const { canvas } = Object.assign(this.#cameras.get(camera), { ticks });
      return html("figure", {}, canvas, html("figcaption", {}, name(camera)));
    });
    const none = html("p", { class: "faint" }, "This episode has no pictures.");
    $("#viewer .cameras").replaceChildren(...(figures.length > 0 ? figures : [none]));
    $("#position").max = Math.max(0, detail.ticks.length - 1);
    this.seek(this.place);
  }

  seek(place) {
    const { ticks, seconds } = this.#detail;
    this.place = $("#position").value = Math.max(0, Math.min(place, ticks.length - 1));
    for (const camera of this.#cameras.values()) camera.seek(ticks[this.place]);
    this.moved(ticks[this.place] ?? 0, seconds[this.place] ?? 0);
  }

  pause() {
    cancelAnimationFrame(this.#frame);
    this.#frame = undefined;
    show($("#play"), "Play");
  }

  toggle() {
    if (this.#frame !== undefined) return this.pause();
    if (this.place >= this.#detail.ticks.length - 1) this.seek(0);
    const start = performance.now() / 1000 - this.#detail.seconds[this.place];
    const advance = () => {
      const { seconds } = this.#detail;
      let place = this.place;
      while (seconds[place + 1] <= performance.now() / 1000 - start) ++place;
      if (place > this.place) this.seek(place);
      if (place >= seconds.length - 1) return this.pause();
      this.#frame = requestAnimationFrame(advance);
    };
    show($("#play"), "Pause");
    advance();
  }
}

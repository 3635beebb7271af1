// Plays a video from its file, or shows its preview where the browser cannot.
class Player {
  constructor(place) {
    this.video = html('video', { controls: '', playsinline: '', preload: 'auto', hidden: '' });
    this.video.muted = true; // Browsers start only a silent video by themselves.
    this.fallback = html('div', { class: 'fallback' });
    this.video.onerror = () => this.giveUp();
    this.video.onloadedmetadata = () => this.begin();
    this.video.onprogress = () => this.cannotSeek && this.begin(); // It may have come by now.
    this.video.onended = () => this.options.loop && this.begin();
    place.append(this.video, this.fallback);
  }

  // `shown` has a `name`, and perhaps a preview's `picture` and a playable `copy`.
  async show(shown, { start = 0, end = Infinity, play = false, loop = false }) {
    this.shown = shown;
    this.options = shown.copy ? { start: 0, end: Infinity, play, loop } : { start, end, play, loop };
    await rootFound;
    if (this.shown !== shown) return;
    const source = shown.copy ?? urlOf(shown.name);
    if (source !== this.source) {
      this.source = source;
      this.video.src = source;
    } else if (this.video.error) {
      this.giveUp();
    } else if (this.video.readyState) {
      this.begin();
    }
  }

  begin() {
    if (!this.video.videoWidth) return this.giveUp();
    const { seekable } = this.video;
    this.cannotSeek = this.options.start > 0 && !(seekable.length && seekable.end(seekable.length - 1) > 0);
    if (this.cannotSeek) return this.giveUp('This server cannot seek in videos. Open the page as a file, or use a server that answers range requests.');
    this.video.hidden = false;
    this.fallback.replaceChildren();
    this.video.currentTime = this.options.start;
    if (this.options.play) this.play();
    this.watchEnd();
  }

  // `timeupdate` comes too seldom to stop a short window before the next one shows.
  watchEnd() {
    cancelAnimationFrame(this.watching);
    if (this.options.end === Infinity) return;
    if (this.video.currentTime >= this.options.end) this.video.currentTime = this.options.start;
    this.watching = requestAnimationFrame(() => this.watchEnd());
  }

  giveUp(reason = 'This browser cannot play the file. “mmvi2clr prepare” writes copies that it can.') {
    if (isMissing(this.video)) reason = 'The file is not where the page expects it.';
    else if (mayBeMissing(this.video)) reason = `${reason} Or it is not where the page expects it.`;
    this.video.pause();
    this.video.hidden = true;
    this.fallback.replaceChildren(preview(this.shown), html('small', {}, reason));
  }

  play() {
    this.video.play().catch(() => {}); // It is refused if the next video is asked for first.
  }

  toggle() {
    if (this.video.paused && !this.video.hidden) this.play();
    else this.video.pause();
  }

  stop() {
    this.options = { start: 0, end: Infinity };
    this.cannotSeek = false;
    this.video.pause();
  }
}

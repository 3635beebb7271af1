// A label for each video, kept in the browser, where the latest word wins.
//
// An edit gives one label to some videos at one time, and is stored under a name of its own. So a
// tab never writes over what another has said. Videos are known by keys that outlast a new sorting.
const KEY_LENGTH = 8;

function splitKeys(text) {
  return Array.from({ length: text.length / KEY_LENGTH }, (_, n) => text.substr(n * KEY_LENGTH, KEY_LENGTH));
}

class LabelStore {
  // No edit may seem older than the page or than an earlier edit, even if the clocks disagree.
  static latest = data.written_at;

  static now() {
    LabelStore.latest = Math.max(Date.now(), LabelStore.latest + 1);
    return LabelStore.latest;
  }

  constructor(folder) {
    this.folder = `${folder}/`;
    this.edits = new Map(); // by a video's key
    this.known = new Set();
    this.catchUp();
  }

  // The video's latest edit, with its `label` and `time`, or undefined.
  get(key) {
    return this.edits.get(key);
  }

  // Reads what other tabs have stored, and tells whether there was anything.
  catchUp() {
    const unread = storage.names(this.folder).filter((name) => !this.known.has(name));
    for (const name of unread) {
      const stored = storage.read(name);
      if (stored) this.apply(name, stored.label, stored.time, splitKeys(stored.keys));
    }
    return unread.length > 0;
  }

  // `pairs` holds a key and a label for each video.
  set(pairs, time) {
    const keysByLabel = new Map();
    for (const [key, label] of pairs) {
      if (!keysByLabel.has(label)) keysByLabel.set(label, []);
      keysByLabel.get(label).push(key);
    }
    for (const [label, keys] of keysByLabel) {
      const name = `${this.folder}${time}-${Math.random().toString(36).slice(2)}`;
      const { edit, replaced } = this.apply(name, label, time, keys);
      // Earlier edits shrink only once the new one is safe.
      if (this.save(edit)) replaced.forEach((earlier) => this.save(earlier));
    }
  }

  apply(name, label, time, keys) {
    const edit = { name, label, time, keys: new Set() };
    const replaced = new Set();
    for (const key of keys) {
      const earlier = this.edits.get(key);
      if (earlier && earlier.time >= time) continue;
      if (earlier) {
        earlier.keys.delete(key);
        replaced.add(earlier);
      }
      edit.keys.add(key);
      this.edits.set(key, edit);
    }
    this.known.add(name);
    LabelStore.latest = Math.max(LabelStore.latest, time);
    return { edit, replaced };
  }

  save({ name, label, time, keys }) {
    if (keys.size) return storage.write(name, { label, time, keys: [...keys].join('') });
    storage.remove(name);
    return true;
  }
}

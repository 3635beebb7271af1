// A label for each video, kept in the browser, where the latest word wins.
//
// An edit gives one label to some videos at one time, and is stored under a name of its own. So a
// tab never writes over what another has said. Videos are known by keys that outlast a new sorting.
const KEY_LENGTH = 8;

function splitKeys(text) {
  return Array.from({ length: text.length / KEY_LENGTH }, (_, n) => text.substr(n * KEY_LENGTH, KEY_LENGTH));
}

class LabelStore {
  // With `keepsHistory` it also knows the labels that each video had before.
  constructor(folder, keepsHistory = false) {
    this.folder = `${folder}/`;
    this.history = keepsHistory ? new Set() : null;
    this.edits = new Map(); // by a video's key
    this.known = new Set();
    this.catchUp();
  }

  // The video's latest edit, with its `label`, its `time` and perhaps the `list` that it came from.
  get(key) {
    return this.edits.get(key);
  }

  hasHeld(key, label) {
    return this.history.has(key + label);
  }

  // Reads what other tabs have stored.
  catchUp() {
    for (const name of storage.names(this.folder).filter((each) => !this.known.has(each))) {
      const stored = storage.read(name);
      if (stored) this.apply({ ...stored, name, keys: new Set(splitKeys(stored.keys)) });
    }
  }

  // `pairs` holds a key and a label for each video.
  set(pairs, time, list) {
    for (const [label, group] of Map.groupBy(pairs, ([, each]) => each)) {
      const name = `${this.folder}${time}-${Math.random().toString(36).slice(2)}`;
      const edit = { name, label, time, list, keys: new Set(group.map(([key]) => key)) };
      const shrunk = this.apply(edit);
      // Earlier edits shrink only once the new one is safe.
      if (this.save(edit)) shrunk.forEach((earlier) => this.save(earlier));
    }
  }

  // Returns the earlier edits that have lost videos to it.
  apply(edit) {
    const shrunk = new Set();
    for (const key of edit.keys) {
      const earlier = this.edits.get(key);
      const loser = earlier?.time >= edit.time ? edit : earlier;
      if (loser !== edit) this.edits.set(key, edit);
      if (this.history) this.history.add(key + edit.label);
      else if (loser?.keys.delete(key) && loser !== edit) shrunk.add(loser);
    }
    this.known.add(edit.name);
    latestTime = Math.max(latestTime, edit.time);
    return shrunk;
  }

  save({ name, keys, ...fields }) {
    if (keys.size) return storage.write(name, { ...fields, keys: [...keys].join('') });
    storage.remove(name);
    return true;
  }
}

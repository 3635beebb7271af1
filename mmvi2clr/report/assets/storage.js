// The browser's storage, which all of our pages and their tabs share. The 2 is the format's version.
const STORAGE_PREFIX = 'mmvi2clr-2/';

// Nothing may seem older than the page or than an earlier edit, even if the clocks disagree.
let latestTime = data.written_at;
const now = () => (latestTime = Math.max(Date.now(), latestTime + 1));

const storage = {
  fault: '',

  attempt(action) {
    try {
      return action();
    } catch {
      this.fault = 'This browser cannot keep your labels, so download them before you leave.';
      return null;
    }
  },

  names(folder = '') {
    const all = this.attempt(() => Object.keys(localStorage)) ?? [];
    return all
      .filter((name) => name.startsWith(STORAGE_PREFIX + folder))
      .map((name) => name.slice(STORAGE_PREFIX.length));
  },

  read(name) {
    return this.attempt(() => JSON.parse(localStorage.getItem(STORAGE_PREFIX + name)));
  },

  // Tells whether it was kept.
  write(name, value) {
    return this.attempt(() => localStorage.setItem(STORAGE_PREFIX + name, JSON.stringify(value))) !== null;
  },

  remove(name) {
    this.attempt(() => localStorage.removeItem(STORAGE_PREFIX + name));
  },
};

// Now and then Chromium gives a reloaded file an empty storage, so the tab's history has a copy.
function keepCopyOfStorage() {
  const copy = storage.names().map((name) => [name, storage.read(name)]);
  history.replaceState({ ...history.state, copy }, '');
}

if (!storage.names().length) {
  for (const [name, value] of history.state?.copy ?? []) storage.write(name, value);
}

addEventListener('beforeunload', (event) => {
  keepCopyOfStorage();
  if (storage.fault && byId('unsaved')?.textContent) event.preventDefault();
});

// Takes over the names that release 2's pages left in the browser. There a name belonged to a
// group of videos, and the smallest group won.
if (data.gallery.release_2) {
  const namings = Object.values(storage.attempt(() => JSON.parse(localStorage.getItem(data.gallery.release_2))) ?? {});
  const found = new Map();
  for (const { name, places } of namings.sort((a, b) => b.places.length - a.places.length)) {
    for (const at of places) found.set(keys[at], name === '-' ? '' : name);
  }
  typed.set(found, 1); // older than anything said since
}

// Takes over the names that release 2's pages left in the browser. There a name belonged to a
// group of videos, and the smallest group won. `places` maps that page's videos to ours.
for (const { item, places } of data.gallery.release_2) {
  const namings = Object.values(storage.attempt(() => JSON.parse(localStorage.getItem(item))) ?? {});
  const found = new Map();
  for (const naming of namings.sort((a, b) => b.places.length - a.places.length)) {
    for (const earlier of naming.places) {
      const at = places ? places[earlier] : earlier;
      if (at !== null) found.set(keys[at], naming.name === '-' ? '' : naming.name);
    }
  }
  typed.set(found, 1); // older than anything said since
}

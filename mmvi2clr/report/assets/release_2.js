// Takes over the names that release 2's pages left in the browser. There a name belonged to a
// group of videos, and the smallest group won. They lie under a hash of the videos' folder and names.
async function takeOverRelease2() {
  const items = (storage.attempt(() => Object.keys(localStorage)) ?? []).filter((item) => item.startsWith('mmvi2clr-labels-1-'));
  if (!items.length || !crypto.subtle) return;
  const names = listed.names.slice(0, listed.clusters?.[0].length ?? 0);
  const { absolute } = data.root;
  for (const { index } of absolute.matchAll(/\//g)) {
    for (const folder of [absolute.slice(0, index), absolute.slice(0, index + 1)]) {
      const identity = [folder, ...names.map((name) => absolute.slice(index + 1) + name)].join('\0');
      const digest = await crypto.subtle.digest('SHA-256', await blobOf(identity).arrayBuffer());
      const hash = new DataView(digest).getBigUint64(0).toString(16).padStart(16, '0');
      const namings = Object.values(JSON.parse(localStorage.getItem(`mmvi2clr-labels-1-${hash}`)) ?? {});
      namings.sort((a, b) => b.places.length - a.places.length);
      const pairs = namings.flatMap(({ name, places }) => places.map((at) => [keys[at], name === NO_LABEL ? '' : name]));
      typed.set(new Map(pairs), 1); // older than anything said since
    }
  }
}
